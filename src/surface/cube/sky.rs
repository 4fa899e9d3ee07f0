//! Gives each camera's skybox to the meshes that reflect it.

use bevy::{
    prelude::*,
    render::{
        Extract, Render, RenderApp, render_asset::RenderAssets, renderer::RenderDevice,
        sync_world::RenderEntity, texture::GpuImage,
    },
};

use super::CubeMapped;
use crate::{
    bevy_internals::{
        standard_material::{add_def, has_def},
        view_bindings::{ProvideSystems, ViewBindings},
    },
    common::{
        ShadecraftSystems, fullscreen,
        inherit::Inherited,
        sky::{Sky, Surroundings, is_filterable_cube},
        usage::is_in_use,
    },
    shading::features::SKY,
    surface::derived::DerivedImages,
};
use bevy::render::{
    render_resource::{binding_types::*, *},
    texture::FallbackImage,
    view::ExtractedView,
};

/// Each camera's sky, by its entity in the render world. It is empty while nothing reflects a sky.
#[derive(Resource, Default, Clone)]
struct Skies(Vec<(Entity, Sky)>);

/// `Sky` in `surroundings.wgsl`.
#[derive(ShaderType)]
struct GpuSky {
    from_world: Mat3,
    /// The brightness is negative if the camera has no sky.
    brightness: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Skies>().add_systems(
        PostUpdate,
        find_skies
            .run_if(is_in_use::<CubeMapped>)
            .in_set(ShadecraftSystems::Surfaces),
    );
    let extract = |mut skies: ResMut<Skies>, found: Extract<Res<Skies>>| skies.clone_from(&found);
    app.sub_app_mut(RenderApp)
        .init_resource::<Skies>()
        .add_systems(ExtractSchedule, extract.run_if(is_in_use::<CubeMapped>))
        .add_systems(
            Render,
            provide
                .run_if(is_in_use::<CubeMapped>)
                .in_set(ProvideSystems),
        );
    let bindings = [
        uniform_buffer::<GpuSky>(false),
        texture_cube(TextureSampleType::Float { filterable: true }),
    ];
    SKY.register(app, bindings, |pipeline, _| {
        let is_wanted = has_def(pipeline, "REFLECTS_SKY");
        if is_wanted {
            add_def(pipeline, "CUBE_MAPPED");
        }
        is_wanted
    });
}

fn find_skies(
    mut skies: ResMut<Skies>,
    mut derived: DerivedImages,
    meshes: Query<(NameOrEntity, &Inherited<CubeMapped>)>,
    cameras: Query<(NameOrEntity, RenderEntity, Surroundings), With<Camera3d>>,
) {
    skies.0.clear();
    let Some((mesh, _)) = meshes.iter().find(|(_, cube)| cube.map.is_none()) else {
        return;
    };
    if !cameras.is_empty() && cameras.iter().all(|(.., camera)| camera.sky().is_none()) {
        warn_once!(
            "CubeMapped on {mesh} has nothing to reflect. Give it a `map`, or give the camera a Skybox"
        );
    }
    skies
        .0
        .extend(cameras.iter().filter_map(|(name, view, surroundings)| {
            let sky = surroundings.sky()?;
            let image = derived.cube(&sky.image, &name)?;
            Some((view, Sky { image, ..sky }))
        }));
}

fn provide(
    mut bindings: ResMut<ViewBindings>,
    views: Query<Entity, (With<ExtractedView>, With<Camera3d>)>,
    (skies, images): (Res<Skies>, Res<RenderAssets<GpuImage>>),
    (fallback, device): (Res<FallbackImage>, Res<RenderDevice>),
) {
    for view in &views {
        let sky = skies
            .0
            .iter()
            .find(|(own, _)| *own == view)
            .and_then(|(_, sky)| {
                Some((
                    sky,
                    images
                        .get(&sky.image)
                        .filter(|image| is_filterable_cube(image, &device))?,
                ))
            });
        let uniform = GpuSky {
            from_world: sky.map_or(Mat3::IDENTITY, |(sky, _)| sky.from_world),
            brightness: sky.map_or(-1.0, |(sky, _)| sky.brightness),
        };
        let uniform = OwnedBindingResource::Buffer(fullscreen::uniform_buffer(&uniform, &device));
        let image = sky.map_or(&fallback.cube, |(_, image)| image);
        let texture = image.texture_view.clone();
        let texture = OwnedBindingResource::TextureView(TextureViewDimension::Cube, texture);
        bindings.provide(view, SKY, [uniform, texture]);
    }
}
