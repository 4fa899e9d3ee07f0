// Finds how far the fog of each column of the colour volume can be seen. A slice that went on through a wall
// would bring in the light behind it.

#import bevy_shadecraft::fog::{bindings::fog, camera::{depth_key, ray_through}, depth::opaque_depth}

const SILHOUETTE: f32 = 0.2;

@fragment
fn fragment(@location(0) uv: vec2<f32>) -> @location(0) f32 {
    let viewport = fog.viewpoint.viewport;
    let cell = viewport.zw * vec2(dpdx(uv.x), dpdy(uv.y));
    let pixel = viewport.xy + uv * viewport.zw;
    let own = opaque_depth(pixel);
    var furthest = own;
    for (var tap = 0; tap < 25; tap++) {
        furthest = max(furthest, opaque_depth(pixel + cell * (0.5 * vec2<f32>(vec2(tap % 5, tap / 5)) - 1.0)));
    }
    // Beside a silhouette, what is behind it reads this column too.
    return ray_through(pixel, select(own, furthest, depth_key(furthest) - depth_key(own) > SILHOUETTE)).length;
}
