//! The cube map that stands for a camera's surroundings.

use bevy::{
    core_pipeline::Skybox,
    ecs::query::QueryData,
    prelude::*,
    render::{
        render_resource::{TextureSampleType, TextureViewDimension},
        renderer::RenderDevice,
        texture::GpuImage,
    },
};

#[derive(Component, Clone)]
pub(crate) struct Sky {
    pub image: Handle<Image>,
    /// What the map's value 1 stands for, in candela per square metre.
    pub brightness: f32,
    /// Turns a direction into coordinates of the image.
    pub from_world: Mat3,
}

#[derive(QueryData)]
pub(crate) struct Surroundings {
    skybox: Option<&'static Skybox>,
    environment: Option<&'static EnvironmentMapLight>,
}

impl SurroundingsItem<'_, '_> {
    /// The skybox, or else the environment map.
    pub fn sky(&self) -> Option<Sky> {
        let skybox =
            (self.skybox).and_then(|sky| Some((sky.image.as_ref()?, sky.brightness, sky.rotation)));
        let environment =
            (self.environment).map(|map| (&map.specular_map, map.intensity, map.rotation));
        let (image, brightness, rotation) = skybox.or(environment)?;
        Some(Sky {
            image: image.clone(),
            brightness,
            // Cube maps are left-handed.
            from_world: Mat3::from_diagonal(vec3(1.0, 1.0, -1.0))
                * Mat3::from_quat(rotation.inverse()),
        })
    }
}

pub(crate) fn is_filterable_cube(image: &GpuImage, device: &RenderDevice) -> bool {
    let view = image.texture_view_descriptor.as_ref();
    view.and_then(|view| view.dimension) == Some(TextureViewDimension::Cube)
        && is_filterable(image, device)
}

pub(crate) fn is_filterable(image: &GpuImage, device: &RenderDevice) -> bool {
    (image.view_format()).sample_type(None, Some(device.features()))
        == Some(TextureSampleType::Float { filterable: true })
}
