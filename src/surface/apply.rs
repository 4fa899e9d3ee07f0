//! What each surface component writes into a mesh's material extension.

use std::fmt::Display;

use bevy::{camera::CameraUpdateSystems, ecs::system::lifetimeless::SRes, prelude::*};

use super::{cube::CubeMapped, derived::DerivedImages, settings::*};
use crate::{
    common::{inherit::Inherited, usage::is_in_use},
    shading::{
        extension::{CubeMix, SCALE_FACTORS, SurfaceExtension},
        merge::{MergeSystems, Outdated, SurfaceComponent},
    },
};

/// The size of each camera's viewport and its scale factor. A shader knows its camera only by that size.
#[derive(Resource, Default, PartialEq)]
pub(crate) struct ScaleFactors([Vec4; SCALE_FACTORS]);

impl ScaleFactors {
    fn new<'a>(cameras: impl Iterator<Item = &'a Camera>) -> Self {
        let mut views = Vec::from_iter(cameras.filter_map(|camera| {
            let size = camera.physical_viewport_size()?.as_vec2();
            Some(size.extend(camera.target_scaling_factor()?).extend(0.0))
        }));
        views.sort_by_key(|view| view.zxy().to_array().map(f32::to_bits));
        // Only those that differ from the least are listed, so that most games change no material on a resize.
        let least = views.first().map_or(1.0, |view| view.z);
        views.retain(|view| view.z > least);
        views.dedup();
        views.insert(0, Vec4::Z * least);
        Self(std::array::from_fn(|at| {
            views.get(at).copied().unwrap_or_default()
        }))
    }
}

pub(super) fn plugin(app: &mut App) {
    let notice = |mut outdated: ResMut<Outdated>,
                  mut known: ResMut<ScaleFactors>,
                  cameras: Query<&Camera, With<Camera3d>>,
                  lined: Query<Entity, With<Inherited<SurfaceLines>>>| {
        if known.set_if_neq(ScaleFactors::new(cameras.iter())) {
            outdated.extend(lined);
        }
    };
    app.init_resource::<ScaleFactors>().add_systems(
        PostUpdate,
        notice
            .run_if(is_in_use::<SurfaceLines>)
            .after(CameraUpdateSystems)
            .in_set(MergeSystems::Notice),
    );
}

impl SurfaceComponent for FlatShaded {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn Display) {
        surface.defs.add("FLAT_SHADED");
        surface.settings.smoothness = self.smoothness;
    }
}

impl SurfaceComponent for Bump {
    type Param = DerivedImages<'static>;

    fn apply(
        &self,
        surface: &mut SurfaceExtension,
        images: &mut DerivedImages,
        mesh: &dyn Display,
    ) {
        surface.slopes = images.slopes(&self.map, mesh);
        if surface.slopes.is_none() {
            return;
        }
        surface.defs.add("BUMP");
        surface.settings.bump_height = self.height;
        match self.mapping {
            BumpMapping::Uv(transform) => {
                (
                    surface.settings.bump_from_uv,
                    surface.settings.bump_tile_size,
                ) = (transform.into(), 1.0)
            }
            BumpMapping::Triplanar { tile_size } => {
                surface.defs.add("TRIPLANAR");
                surface.settings.bump_tile_size = tile_size;
            }
        }
    }

    fn images(&self) -> impl IntoIterator<Item = &Handle<Image>> {
        Some(&self.map)
    }
}

impl SurfaceComponent for DerivedTangents {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn Display) {
        surface.defs.add("DERIVED_TANGENTS");
    }
}

impl SurfaceComponent for SpecularSmoothing {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn Display) {
        surface.defs.add("SPECULAR_SMOOTHING");
        surface.settings.specular_smoothing = self.strength;
    }
}

impl SurfaceComponent for SurfaceLines {
    type Param = SRes<ScaleFactors>;

    fn apply(
        &self,
        surface: &mut SurfaceExtension,
        scale: &mut Res<ScaleFactors>,
        _: &dyn Display,
    ) {
        surface.defs.add("SURFACE_LINES");
        surface.settings.line_color = self.color.to_linear().to_vec4();
        surface.settings.line_width = self.width;
        surface.settings.scale_factors = scale.0;
        surface.settings.line_frequencies = match self.pattern {
            LinePattern::Grid { spacing } => Vec3::ONE / spacing,
            LinePattern::Contours { spacing } => Vec3::Y / spacing,
            LinePattern::Rim => Vec3::ZERO,
        };
    }
}

impl SurfaceComponent for BackFace {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn Display) {
        surface.defs.add("BACK_FACE");
        surface.settings.back_color = self.color.unwrap_or(Color::NONE).to_linear().to_vec4();
    }
}

impl SurfaceComponent for TextureEdges {
    type Param = ();

    fn apply(&self, surface: &mut SurfaceExtension, (): &mut (), _: &dyn Display) {
        surface.defs.add("TEXTURE_EDGES");
        surface.settings.edges = (&self.0).into();
    }
}

impl SurfaceComponent for CubeMapped {
    type Param = DerivedImages<'static>;

    fn apply(
        &self,
        surface: &mut SurfaceExtension,
        images: &mut DerivedImages,
        mesh: &dyn Display,
    ) {
        surface.cube_map = self.map.as_ref().and_then(|map| images.cube(map, mesh));
        match self.map {
            None => surface.defs.add("REFLECTS_SKY"),
            Some(_) if surface.cube_map.is_some() => surface.defs.add("CUBE_MAPPED"),
            Some(_) => {}
        }
        let Self {
            brightness,
            reflection,
            fresnel,
            refraction,
            ior,
            blur,
            ..
        } = *self;
        surface.settings.cube = CubeMix {
            brightness,
            reflection,
            fresnel,
            refraction,
            ior,
            blur,
        };
    }

    fn images(&self) -> impl IntoIterator<Item = &Handle<Image>> {
        self.map.as_ref()
    }
}
