#define_import_path bevy_shadecraft::projection

// Projective texturing: Segal et al., "Fast shadows and lighting effects using texture mapping", 1992.

// The UV on the slide, from a position in the projector's clip space.
fn slide_uv(clip: vec4<f32>) -> vec2<f32> {
    return clip.xy / clip.w * vec2(0.5, -0.5) + 0.5;
}

// How that UV changes when the position moves by `step`.
fn slide_uv_step(clip: vec4<f32>, step: vec4<f32>) -> vec2<f32> {
    return (step.xy - clip.xy / clip.w * step.w) / clip.w * vec2(0.5, -0.5);
}

// 1 within the slide, falling to 0 at its edges over the share `fade` of the way to its middle.
fn edge_window(uv: vec2<f32>, fade: f32) -> f32 {
    let window = smoothstep(vec2(0.0), vec2(max(fade, 1e-4)), 1.0 - abs(2.0 * uv - 1.0));
    return window.x * window.y;
}
