//! Lambert, Phong and Blinn-Phong lighting, for each face, vertex or pixel.

use bevy::prelude::*;

use crate::{
    common::checked::{Check, Repairs},
    shading::{
        extension::{Model, SurfaceExtension},
        merge::SurfaceComponent,
    },
};

/// Lights a mesh as the fixed-function pipeline did, by the scene's own lights and shadow maps.
///
/// The diffuse colour is the material's base colour, as bright as on a matte neighbour.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn spawn(mut commands: Commands, teapot: Entity) {
/// commands.entity(teapot).insert(ClassicShading { shininess: 80.0, ..ClassicShading::GOURAUD });
/// # }
/// ```
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub struct ClassicShading {
    /// Default Blinn-Phong.
    pub model: LightingModel,
    /// Default for each pixel.
    pub rate: ShadingRate,
    /// The highlight's colour. White makes it as bright as a white surface that faces the light.
    /// The default is a grey of linear 0.5.
    pub specular: Color,
    /// The highlight's exponent, from 1 to 10,000. Default 32.
    pub shininess: f32,
}

/// The highlight of a [`ClassicShading`].
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub enum LightingModel {
    /// None.
    Lambert,
    /// The highlight goes by the angle between the eye and the reflected light.
    Phong,
    /// The highlight goes by the angle between the normal and the half-way vector. It is twice as wide as Phong's.
    BlinnPhong,
}

/// Where a [`ClassicShading`] is worked out. Shadows and ambient light are always for each pixel.
///
/// Faces and vertices take up to [`MAX_VERTEX_LIGHTS`](crate::surface::MAX_VERTEX_LIGHTS) lamps.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShadingRate {
    /// Once for each triangle: with its own normal, at its first corner.
    Face,
    /// Light is worked out in the vertex stage, and blended across the triangle: Gouraud shading.
    Vertex,
    /// Light is worked out for each pixel. Only this shows normal maps and bumps.
    Pixel,
}

impl ClassicShading {
    /// Matte, for each pixel.
    pub const LAMBERT: Self = Self::new(LightingModel::Lambert, ShadingRate::Pixel);
    /// Phong's model, for each vertex.
    pub const GOURAUD: Self = Self::new(LightingModel::Phong, ShadingRate::Vertex);
    /// Phong's model, for each pixel.
    pub const PHONG: Self = Self::new(LightingModel::Phong, ShadingRate::Pixel);

    /// Makes the component with the default highlight.
    pub const fn new(model: LightingModel, rate: ShadingRate) -> Self {
        Self {
            model,
            rate,
            specular: Color::linear_rgb(0.5, 0.5, 0.5),
            shininess: 32.0,
        }
    }
}

impl Default for ClassicShading {
    fn default() -> Self {
        Self::new(LightingModel::BlinnPhong, ShadingRate::Pixel)
    }
}

impl Check for ClassicShading {
    fn check(&mut self, repairs: &mut Repairs) {
        repairs.color("specular", &mut self.specular);
        repairs.number("shininess", &mut self.shininess, 1.0..=1e4, 32.0);
    }
}

impl SurfaceComponent for ClassicShading {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn std::fmt::Display) {
        surface.model = Some(Model {
            defs: match self.rate {
                ShadingRate::Face => &["CLASSIC_SHADING", "PER_FACE"],
                ShadingRate::Vertex => &["CLASSIC_SHADING", "PER_VERTEX"],
                ShadingRate::Pixel => &["CLASSIC_SHADING"],
            },
            parameters: vec![
                self.specular.to_linear().to_vec4(),
                vec4(self.model as u8 as f32, self.shininess, 0.0, 0.0),
            ],
            ..default()
        });
    }
}
