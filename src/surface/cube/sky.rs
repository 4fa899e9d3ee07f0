//! Gives each camera's skybox to the meshes that reflect it.

use bevy::{
    asset::AssetEventSystems,
    prelude::*,
    render::{
        Extract, Render, RenderApp,
        render_asset::RenderAssets,
        render_resource::{ShaderType, TextureViewDimension},
        renderer::RenderDevice,
        sync_world::RenderEntity,
        texture::GpuImage,
    },
};

use super::CubeMapped;
use crate::{
    engine::{
        EngineSystems,
        inherit::Inherited,
        sky::{Sky, Surroundings, is_filterable_cube},
        usage::{AddEffectSystems, has_met},
        variants::{self, Addition, Offer, OfferSystems, Variants, add_def, has_def},
    },
    surface::derived::DerivedImages,
};

/// By the camera's entity in the render world. Empty while nothing reflects a sky.
#[derive(Resource, Default, Clone)]
struct Skies(Vec<(Entity, Sky)>);

/// `Sky` in `surroundings.wgsl`.
#[derive(ShaderType)]
struct GpuSky {
    from_world: Mat3,
    brightness: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Skies>().add_effect_systems(
        PostUpdate,
        find_skies
            .run_if(has_met::<CubeMapped>)
            .after(EngineSystems::Inherit)
            .before(AssetEventSystems),
    );
    let extract = |mut skies: ResMut<Skies>, found: Extract<Res<Skies>>| skies.clone_from(&found);
    app.sub_app_mut(RenderApp)
        .init_resource::<Skies>()
        .add_effect_systems(ExtractSchedule, extract.run_if(has_met::<CubeMapped>))
        .add_effect_systems(
            Render,
            offer.run_if(has_met::<CubeMapped>).in_set(OfferSystems),
        );
    variants::register(app, Addition::Sky, |pipeline, _| {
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

fn offer(
    mut variants: ResMut<Variants>,
    skies: Res<Skies>,
    images: Res<RenderAssets<GpuImage>>,
    device: Res<RenderDevice>,
) {
    for (view, sky) in &skies.0 {
        let image = images.get(&sky.image);
        let Some(image) = image.filter(|image| is_filterable_cube(image, &device)) else {
            continue;
        };
        let uniform = GpuSky {
            from_world: sky.from_world,
            brightness: sky.brightness,
        };
        let [texture, sampler] = variants::sampled(image, TextureViewDimension::Cube);
        let bindings = [variants::uniform(&uniform, &device), texture, sampler];
        variants.offer(*view, Offer::new(Addition::Sky, bindings));
    }
}
