//! What lines read of Bevy's `Atmosphere`, whose own pass comes before them.

use bevy::{
    ecs::query::QueryData,
    pbr::{
        GpuAtmosphereSettings,
        resources::{AtmosphereTextures, GpuAtmosphere},
    },
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{binding_types::*, *},
        view::ExtractedView,
    },
};

use crate::common::fullscreen::Passes;

#[derive(QueryData)]
#[query_data(derive(Clone, Copy))]
pub(in crate::lines) struct Air {
    planet: &'static GpuAtmosphere,
    settings: &'static GpuAtmosphereSettings,
    tables: &'static AtmosphereTextures,
    camera: &'static ExtractedCamera,
}

/// `Air` in `air.wgsl`.
#[derive(ShaderType)]
struct AirUniform {
    planet: GpuAtmosphere,
    eye: Vec3,
    table_range: f32,
    exposure: f32,
}

impl AirItem<'_, '_> {
    /// Returns the camera's offset from the planet's centre.
    fn eye(&self, view: &ExtractedView) -> Vec3 {
        (self.planet.world_to_atmosphere).transform_point3(view.world_from_view.translation())
    }

    /// The tables say nothing of an eye in space.
    pub fn surrounds(&self, view: &ExtractedView) -> bool {
        self.eye(view).length() < self.planet.outer_radius
    }

    pub(super) fn bind(
        &self,
        passes: &mut Passes,
        view: &ExtractedView,
    ) -> (BindGroupLayoutDescriptor, BindGroup) {
        let uniform = passes.uniform(&AirUniform {
            planet: self.planet.clone(),
            // Bevy too keeps the eye a metre above the planet.
            eye: self
                .eye(view)
                .clamp_length_min(self.planet.inner_radius + 1.0),
            table_range: self.settings.aerial_view_lut_max_distance,
            exposure: self.camera.exposure,
        });
        let (linear, _) = passes.samplers();
        let floats = TextureSampleType::Float { filterable: true };
        let [transmittance, scattering] =
            [&self.tables.transmittance_lut, &self.tables.aerial_view_lut]
                .map(|table| table.default_view.into_binding());
        let bindings = vec![
            uniform.binding(),
            (texture_2d(floats), transmittance),
            (texture_3d(floats), scattering),
            (
                sampler(SamplerBindingType::Filtering),
                linear.into_binding(),
            ),
        ];
        passes.group("line_air", ShaderStages::FRAGMENT, bindings)
    }
}
