// The forward and G-buffer passes of the mirror material: Bevy's own, on a changed surface.

#import "embedded://bevy_pbr/render/pbr.wgsl" as standard
#import bevy_shadecraft::facet::faceted

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{VertexOutput, FragmentOutput}
#else
#import bevy_pbr::forward_io::{VertexOutput, FragmentOutput}
#endif

@fragment
fn fragment(in: VertexOutput) -> FragmentOutput {
    return standard::fragment(faceted(in), true);
}
