#define_import_path bevy_shadecraft::common::white_card

// A surface on which Bevy's lights can be measured.

#import bevy_pbr::{lighting, lighting::{LAYER_BASE, LAYER_CLEARCOAT, LightingInput}}
#import bevy_render::maths::orthonormalize

// A matte white surface, seen head-on. For each lux from straight ahead it gives 1 / pi.
fn white_card(position: vec3<f32>, normal: vec3<f32>) -> LightingInput {
    var card: LightingInput;
    card.P = position;
    card.V = normal;
    card.diffuse_color = vec3(1.0);
    card.F_ab = vec2(1.0, 0.0);
    card.layers[LAYER_BASE] = layer(normal, normal, 1.0);
#ifdef STANDARD_MATERIAL_CLEARCOAT
    card.layers[LAYER_CLEARCOAT] = card.layers[LAYER_BASE];
#endif
#ifdef STANDARD_MATERIAL_ANISOTROPY
    card.Ta = orthonormalize(normal)[0];
    card.Ba = orthonormalize(normal)[1];
#endif
    return card;
}

fn layer(normal: vec3<f32>, to_eye: vec3<f32>, roughness: f32) -> lighting::LayerLightingInput {
    var layer: lighting::LayerLightingInput;
    layer.N = normal;
    layer.R = reflect(-to_eye, normal);
    // Above 1, Bevy's Fresnel term is not a number.
    layer.NdotV = clamp(dot(normal, to_eye), 1e-4, 1.0);
    layer.perceptual_roughness = roughness;
    layer.roughness = lighting::perceptualRoughnessToRoughness(roughness);
    return layer;
}
