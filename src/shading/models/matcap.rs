//! Turns a matcap into a cube map, as that is the one kind of texture that a material still has room for.

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageSampler, TextureAccessError},
    prelude::*,
    render::render_resource::*,
};

const SIDE: u32 = 128;

/// The map is looked up by a normal in the space of the view, whose Z points at the eye.
pub(super) fn cube_of(matcap: &Image) -> Result<Image, TextureAccessError> {
    let mut texels = Vec::new();
    for at in 0..6 * SIDE * SIDE {
        let [right, down] =
            [at % SIDE, at / SIDE % SIDE].map(|at| (2 * at + 1) as f32 / SIDE as f32 - 1.0);
        // The faces are in the order of WebGPU's table.
        let direction = [
            vec3(1.0, -down, -right),
            vec3(-1.0, -down, right),
            vec3(right, 1.0, down),
            vec3(right, -1.0, -down),
            vec3(right, -down, 1.0),
            vec3(-right, -down, -1.0),
        ][(at / (SIDE * SIDE)) as usize];
        // As in MToon, the picture's very edge is left out.
        let uv = 0.5 + direction.normalize().xy() * vec2(0.495, -0.495);
        let texel = (uv * matcap.size_f32()).as_uvec2();
        texels.extend(
            matcap
                .get_color_at(texel.x, texel.y)?
                .to_srgba()
                .to_u8_array(),
        );
    }
    let size = Extent3d {
        width: SIDE,
        height: SIDE,
        depth_or_array_layers: 6,
    };
    let format = TextureFormat::Rgba8UnormSrgb;
    Ok(Image {
        sampler: ImageSampler::linear(),
        texture_view_descriptor: Some(TextureViewDescriptor {
            dimension: Some(TextureViewDimension::Cube),
            ..default()
        }),
        ..Image::new(
            size,
            TextureDimension::D2,
            texels,
            format,
            RenderAssetUsages::default(),
        )
    })
}
