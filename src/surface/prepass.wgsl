// The prepass and shadow passes of the mirror material.

#import "embedded://bevy_pbr/render/pbr_prepass.wgsl" as standard
#import bevy_pbr::prepass_io

#ifdef NORMAL_PREPASS
#import bevy_shadecraft::facet::faceted
#endif

#ifdef PREPASS_FRAGMENT
@fragment
fn fragment(in: prepass_io::VertexOutput, @builtin(front_facing) is_front: bool) -> prepass_io::FragmentOutput {
#ifdef NORMAL_PREPASS
#ifdef FLAT_SHADED
    return standard::fragment(faceted(in), true);
#else
    return standard::fragment(in, is_front);
#endif
#else
    return standard::fragment(in, is_front);
#endif
}
#else
@fragment
fn fragment(in: prepass_io::VertexOutput) {
    standard::fragment(in);
}
#endif
