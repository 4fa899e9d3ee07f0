// Stands in for Bevy's normal prepass of `StandardMaterial`, so that SSAO and ink see facets and bumps.

#import "embedded://bevy_pbr/render/pbr_prepass.wgsl" as standard
#import bevy_pbr::prepass_io::{FragmentOutput, VertexOutput}
#import bevy_shadecraft::{
    common::footprint::footprint,
    surface::bindings::{material_of, material_slot},
}
#import bevy_shadecraft::surface::normals::{reshaped, shape_at, shows_back}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    let flags = material_of(material_slot(in.instance_index)).flags;
    let shape = shape_at(in, footprint(in.position, in.world_position.xyz), shows_back(in.instance_index, flags, is_front));
    var out = standard::fragment(in, is_front);
    out.normal = vec4(reshaped(normalize(out.normal.xyz * 2.0 - 1.0), shape) * 0.5 + 0.5, out.normal.a);
    return out;
}
