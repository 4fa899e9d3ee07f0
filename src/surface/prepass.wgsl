// The prepass and shadow passes of the mirror material.

#import "embedded://bevy_pbr/render/pbr_prepass.wgsl" as standard
#import bevy_pbr::prepass_io

#ifdef NORMAL_PREPASS
#import bevy_shadecraft::{
    facet::{facing, shows_back},
    relief::{relief_at, with_relief},
    surface_bindings::{material_slot, settings_of},
}
#endif

#ifdef PREPASS_FRAGMENT
@fragment
fn fragment(
    interpolated: prepass_io::VertexOutput,
    @builtin(front_facing) is_front: bool,
) -> prepass_io::FragmentOutput {
#ifdef NORMAL_PREPASS
    let is_back = shows_back(interpolated.instance_index, is_front);
    let in = facing(interpolated, is_back, settings_of(material_slot(interpolated.instance_index)).smoothness);
    let relief = relief_at(in, is_back);
    var out = standard::fragment(in, true);
    out.normal = vec4(with_relief(normalize(out.normal.xyz * 2.0 - 1.0), relief) * 0.5 + 0.5, out.normal.a);
    return out;
#else
    return standard::fragment(interpolated, is_front);
#endif
}
#else
@fragment
fn fragment(in: prepass_io::VertexOutput) {
    standard::fragment(in);
}
#endif
