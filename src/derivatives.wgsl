#define_import_path bevy_shadecraft::derivatives

// Shading from screen-space derivatives. Call these from uniform control flow in a fragment shader.

// The derivatives of a vector along x and y.
fn steps_of(value: vec3<f32>) -> mat2x3<f32> {
    return mat2x3(dpdxFine(value), dpdyFine(value));
}

// The unit normal of the triangle being drawn, on the side that faces `to_viewer`.
fn face_normal(position: vec3<f32>, to_viewer: vec3<f32>) -> vec3<f32> {
    return normal_from_steps(dpdxFine(position), dpdyFine(position), to_viewer);
}

// `face_normal`, from the two derivatives of the position.
fn normal_from_steps(step_x: vec3<f32>, step_y: vec3<f32>, to_viewer: vec3<f32>) -> vec3<f32> {
    // A step is one pixel long; the square of their unscaled cross product can underflow.
    let normal = cross(step_y / longest_axis(step_y), step_x / longest_axis(step_x));
    if dot(normal, normal) == 0.0 {
        return normalize(to_viewer);
    }
    return normalize(normal) * select(-1.0, 1.0, dot(normal, to_viewer) >= 0.0);
}

fn longest_axis(v: vec3<f32>) -> f32 {
    return max(max(abs(v.x), abs(v.y)), max(abs(v.z), 1e-30));
}

// The direction and rate in which a value rises along the surface, per metre. `change` is the
// value's two derivatives on screen. Mikkelsen, "Surface gradient-based bump mapping framework", 2020.
fn surface_gradient(position: vec3<f32>, normal: vec3<f32>, change: vec2<f32>) -> vec3<f32> {
    return gradient_from_steps(steps_of(position), normal, change);
}

// `surface_gradient`, from the two derivatives of the position.
fn gradient_from_steps(steps: mat2x3<f32>, normal: vec3<f32>, change: vec2<f32>) -> vec3<f32> {
    let step_x = steps[0];
    let across_y = cross(steps[1], normal);
    let area = dot(step_x, across_y);
    return (change.x * across_y + change.y * cross(normal, step_x)) / select(area, 1e-30, abs(area) < 1e-30);
}

// Tilts `shading_normal`, which may come from a normal map, by the gradient of a height.
fn bumped_normal(shading_normal: vec3<f32>, surface_normal: vec3<f32>, gradient: vec3<f32>) -> vec3<f32> {
    return normalize(shading_normal - gradient * dot(shading_normal, surface_normal));
}

// Tangent, bitangent and normal for a glTF normal map, as MikkTSpace would give them.
fn tangent_frame(position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>) -> mat3x3<f32> {
    return frame_from_steps(steps_of(position), normal, mat2x2(dpdxFine(uv), dpdyFine(uv)));
}

// `tangent_frame`, from the derivatives of the position and of the UV.
fn frame_from_steps(steps: mat2x3<f32>, normal: vec3<f32>, uv_steps: mat2x2<f32>) -> mat3x3<f32> {
    let u_gradient = gradient_from_steps(steps, normal, transpose(uv_steps)[0]);
    let v_gradient = gradient_from_steps(steps, normal, transpose(uv_steps)[1]);
    // The tangent runs where v is constant, and the bitangent points toward less v.
    let bitangent = -v_gradient / max(length(v_gradient), 1e-20);
    let tangent = cross(bitangent, normal);
    return mat3x3(tangent * sign(dot(tangent, u_gradient)), bitangent, normal);
}

// Widens a perceptual roughness by how far the normal turns within the pixel. Tokuyoshi and
// Kaplanyan, "Improved geometric specular antialiasing", 2019, whose variance is 1 / 2 pi.
fn smoothed_roughness(roughness: f32, normal: vec3<f32>, strength: f32) -> f32 {
    let turn_x = dpdxFine(normal);
    let turn_y = dpdyFine(normal);
    let widening = min(strength * 0.3183 * (dot(turn_x, turn_x) + dot(turn_y, turn_y)), 0.18);
    return sqrt(sqrt(saturate(roughness * roughness * roughness * roughness + widening)));
}

// How much of the pixel is covered by lines `width` pixels wide, where any coordinate is whole.
fn grid_coverage(coordinates: vec3<f32>, width: f32) -> f32 {
    return grid_from_steps(coordinates, steps_of(coordinates), width);
}

// `grid_coverage`, given the derivatives of the coordinates.
fn grid_from_steps(coordinates: vec3<f32>, steps: mat2x3<f32>, width: f32) -> f32 {
    let step_x = steps[0];
    let step_y = steps[1];
    let per_pixel = sqrt(step_x * step_x + step_y * step_y);
    let pixels = abs(coordinates - round(coordinates)) / max(per_pixel, vec3(1e-20));
    let cover = saturate(0.5 * max(width, 1.0) + 0.5 - pixels) * min(width, 1.0);
    // Crowded lines would beat against the pixels, and a surface that lies in a grid plane is no line.
    let is_sparse = 1.0 - smoothstep(vec3(0.15), vec3(0.5), per_pixel * max(width, 1.5));
    let is_crossing = step(vec3(0.01 * min(longest_axis(step_x), longest_axis(step_y))), per_pixel);
    let clear = 1.0 - cover * is_sparse * is_crossing;
    return 1.0 - clear.x * clear.y * clear.z;
}

// How much of the pixel is covered by a line along the silhouette of a smooth surface.
fn rim_coverage(normal: vec3<f32>, to_viewer: vec3<f32>, width: f32) -> f32 {
    // Near a silhouette it is the square of this cosine that grows evenly with distance.
    let facing = dot(normal, to_viewer) * dot(normal, to_viewer);
    let pixels = facing / max(length(vec2(dpdxFine(facing), dpdyFine(facing))), 1e-20);
    return saturate(width + 0.5 - pixels) * saturate(2.0 * width);
}

// `steps` are the derivatives along x and y of a texture coordinate, in texels. This is the level that a
// sampler without anisotropy reads; it is negative where the texture is magnified.
fn mip_level(steps: mat2x2<f32>) -> f32 {
    return 0.5 * log2(max(max(dot(steps[0], steps[0]), dot(steps[1], steps[1])), 1e-30));
}

// How much longer than wide the pixel is in the texture: the ratio of the two singular values.
fn anisotropy(steps: mat2x2<f32>) -> f32 {
    let turning = length(vec2(steps[0].x + steps[1].y, steps[0].y - steps[1].x));
    let mirroring = length(vec2(steps[0].x - steps[1].y, steps[0].y + steps[1].x));
    return max((turning + mirroring) / max(abs(turning - mirroring), 1e-20), 1.0);
}

// Texels for each metre of the surface.
fn texel_density(steps: mat2x2<f32>, position: vec3<f32>) -> f32 {
    return density_from_steps(steps, steps_of(position));
}

// `texel_density`, given the derivatives of the position.
fn density_from_steps(steps: mat2x2<f32>, position_steps: mat2x3<f32>) -> f32 {
    return sqrt(abs(determinant(steps)) / max(length(cross(position_steps[0], position_steps[1])), 1e-30));
}
