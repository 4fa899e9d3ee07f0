#define_import_path bevy_shadecraft::surface::view::false_color

#import bevy_pbr::{mesh_view_bindings::view, pbr_types, pbr_types::PbrInput}
#import bevy_shadecraft::{
    common::footprint::footprint,
    derivatives::{anisotropy, density_from_steps, mip_level},
    surface::bindings::{base_color_size, material_slot},
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

struct Scale {
    ramp: array<vec4<f32>, 5>,
    // Modes are numbered in the order of `DerivativeView`.
    mode: u32,
    // The power of two at the first colour, and from each to the next.
    first: f32,
    step: f32,
}

@group(#{VIEW_BINDING_GROUP}) @binding(16) var<uniform> scale: Scale;

const NORMALS: u32 = 0u;
const SIDE_WITHOUT_TEXTURE: f32 = 1024.0;

fn on_ramp(exponent: f32) -> vec3<f32> {
    let along = clamp((exponent - scale.first) / scale.step, 0.0, 4.0);
    let stop = min(u32(along), 3u);
    return mix(scale.ramp[stop], scale.ramp[stop + 1u], along - f32(stop)).rgb;
}

fn texture_color(surface: PbrInput, in: VertexOutput) -> vec3<f32> {
#ifdef VERTEX_UVS_A
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let uv = in.uv_b;
#else
    let uv = in.uv;
#endif
    let transform = surface.material.uv_transform;
    let steps = mat2x2(transform[0].xy, transform[1].xy) * mat2x2(dpdxFine(uv), dpdyFine(uv));
    var size = vec2(SIDE_WITHOUT_TEXTURE);
#ifdef HAS_STANDARD_BASE
    let has_texture = (surface.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_BASE_COLOR_TEXTURE_BIT) != 0u;
    size = select(size, base_color_size(material_slot(in.instance_index)), has_texture);
#endif
    let texels = mat2x2(steps[0] * size, steps[1] * size);
    let exponents = vec4(
        mip_level(steps),
        mip_level(texels) + view.mip_bias,
        log2(anisotropy(texels)),
        log2(max(density_from_steps(texels, footprint(in.position, in.world_position.xyz).steps), 1e-20)),
    );
    return on_ramp(exponents[max(scale.mode, 1u) - 1u]);
#else
    return vec3(0.2);
#endif
}

// Turns the surface into an unlit one in false colour.
fn show_derivatives(surface: ptr<function, PbrInput>, in: VertexOutput) {
    let color = select(texture_color(*surface, in), (*surface).N * 0.5 + 0.5, scale.mode == NORMALS);
    (*surface).material.base_color = vec4(color, 1.0);
    (*surface).material.flags &= ~pbr_types::STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    (*surface).material.flags |= pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT;
}
