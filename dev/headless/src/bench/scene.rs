//! One side of a comparison, and the usual things in it.

use std::{ops::RangeInclusive, path::PathBuf};

use bevy::{
    camera::{RenderTarget, ShadowLodOrigin},
    diagnostic::DiagnosticsStore,
    pbr::RenderMeshInstances,
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        camera::ExtractedCamera,
        mesh::{RenderMesh, RenderMeshBufferInfo},
        render_asset::RenderAssets,
        render_resource::TextureFormat,
        view::RenderVisibleEntities,
    },
};

use crate::{Headless, Picture};

/// The models of the town, each with its scale.
const TOWN: [(&str, f32); 3] = [
    ("kenney_city/building-small-b.glb", 1.6),
    ("kaykit/Knight.glb", 0.7),
    ("kenney_platformer/character.glb", 1.4),
];

#[derive(Deref, DerefMut)]
pub struct Scene {
    #[deref]
    pub app: Headless,
    pub camera: Entity,
    pub target: Handle<Image>,
}

impl Scene {
    /// An empty world with one camera, and whatever plugins `configure` adds.
    pub fn new(size: UVec2, configure: impl FnOnce(&mut App)) -> Self {
        Self::with(size, true, configure)
    }

    /// Like [`Self::new`], with pipelines that compile on other threads, as in a game.
    pub fn compiling_in_background(size: UVec2, configure: impl FnOnce(&mut App)) -> Self {
        Self::with(size, false, configure)
    }

    fn with(size: UVec2, compiles_at_once: bool, configure: impl FnOnce(&mut App)) -> Self {
        let mut app = App::new();
        configure(app.add_plugins(crate::plugins().set(RenderPlugin {
            render_creation: super::driver::open(),
            synchronous_pipeline_compilation: compiles_at_once,
            ..default()
        })));
        app.add_plugins(super::clock::plugin);
        let mut app = Headless::new(app);
        // The baselines are other people's pipelines.
        app.checks_platforms = false;
        let target = app.target(size, TextureFormat::Rgba8UnormSrgb);
        let place = Transform::from_xyz(0.0, 9.0, 22.0).looking_at(vec3(0.0, 0.0, 3.0), Vec3::Y);
        let camera = app
            .world_mut()
            .spawn((
                Camera3d::default(),
                RenderTarget::from(target.clone()),
                ShadowLodOrigin,
                place,
            ))
            .id();
        Self {
            app,
            camera,
            target,
        }
    }

    pub fn on_camera(&mut self, bundle: impl Bundle) {
        let camera = self.camera;
        self.world_mut().entity_mut(camera).insert(bundle);
    }

    pub fn add_sun(&mut self) -> Entity {
        let sun = DirectionalLight {
            shadow_maps_enabled: true,
            ..default()
        };
        self.world_mut()
            .spawn((
                sun,
                Transform::default().looking_to(vec3(-0.4, -0.8, 0.45), Vec3::Y),
            ))
            .id()
    }

    /// The usual scene: a floor with a grid of `count` copies of a mesh of radius 1, 20 m across.
    pub fn add_objects(&mut self, count: u32, mesh: Mesh) -> Vec<Entity> {
        let world = self.world_mut();
        let material =
            MeshMaterial3d(world.add_asset::<StandardMaterial>(Color::srgb(0.6, 0.55, 0.5)));
        let (floor, mesh) = (
            world.add_asset(Plane3d::default().mesh().size(80.0, 80.0)),
            world.add_asset(mesh),
        );
        world.spawn((Mesh3d(floor), material.clone()));
        let side = count.isqrt();
        let pitch = 20.0 / side as f32;
        let place = |index: u32| {
            let cell = (uvec2(index % side, index / side).as_vec2() + 0.5) * pitch - 10.0;
            Transform::from_xyz(cell.x, 0.35 * pitch, cell.y).with_scale(Vec3::splat(0.35 * pitch))
        };
        (0..count)
            .map(|index| {
                world
                    .spawn((Mesh3d(mesh.clone()), material.clone(), place(index)))
                    .id()
            })
            .collect()
    }

    /// Fills the usual 20 m with 100 houses and figures from `SHADECRAFT_MODELS`, if that is set.
    pub fn add_town(&mut self) -> Option<Vec<Entity>> {
        let folder = PathBuf::from(std::env::var_os("SHADECRAFT_MODELS")?)
            .canonicalize()
            .ok()?;
        let assets = self.world().resource::<AssetServer>().clone();
        let models = TOWN.map(|(file, scale)| {
            (
                assets.load(GltfAssetLabel::Scene(0).from_asset(folder.join(file))),
                scale,
            )
        });
        while !models
            .iter()
            .all(|(model, _)| assets.is_loaded_with_dependencies(model))
        {
            self.frame_without_drawing().expect("the models load");
        }
        let places = self.add_spheres(100);
        for (index, (&place, (model, scale))) in
            places.iter().zip(models.iter().cycle()).enumerate()
        {
            let mut entity = self.world_mut().entity_mut(place);
            let at = entity.get::<Transform>()?.translation.with_y(0.0);
            let turned =
                Transform::from_translation(at).with_rotation(Quat::from_rotation_y(index as f32));
            entity.remove::<Mesh3d>().insert((
                WorldAssetRoot(model.clone()),
                turned.with_scale(Vec3::splat(*scale)),
            ));
        }
        Some(places)
    }

    /// Returns the mean time of each pass in milliseconds since the last call, the longest first. It needs
    /// Bevy's `RenderDiagnosticsPlugin`.
    pub fn take_pass_times(&mut self) -> Vec<(String, f64)> {
        let mut store = self.world_mut().resource_mut::<DiagnosticsStore>();
        let mut times = Vec::from_iter(store.iter_mut().filter_map(|pass| {
            let average = pass.average();
            pass.clear_history();
            let name = pass.path().as_str().strip_prefix("render/")?;
            Some((name.strip_suffix("/elapsed_gpu")?.to_owned(), average?))
        }));
        times.sort_by(|a, b| b.1.total_cmp(&a.1));
        times
    }

    /// Spheres of 320 triangles.
    pub fn add_spheres(&mut self, count: u32) -> Vec<Entity> {
        self.add_objects(
            count,
            Sphere::new(1.0)
                .mesh()
                .ico(3)
                .expect("three subdivisions fit"),
        )
    }

    /// Waits for pipelines. If `SHADECRAFT_PICTURES` names a folder, the picture is saved there.
    pub fn ready(mut self, name: &str) -> Self {
        self.settle_large_scene().expect("the scene renders");
        if let Some(folder) = std::env::var_os("SHADECRAFT_PICTURES") {
            self.picture()
                .save(PathBuf::from(folder).join(format!("{name}.png")))
                .expect("the folder exists");
        }
        self
    }

    pub fn picture(&self) -> Picture {
        self.read(&self.target)
    }

    /// The triangles of the meshes that the cameras did not cull in the last frame, for each camera once.
    pub fn triangles_in_view(&mut self) -> u64 {
        let world = self.sub_app_mut(RenderApp).world_mut();
        let mut views = world.query_filtered::<&RenderVisibleEntities, With<ExtractedCamera>>();
        let (instances, meshes) = (
            world.resource::<RenderMeshInstances>(),
            world.resource::<RenderAssets<RenderMesh>>(),
        );
        let visible = views.iter(world).filter_map(|view| view.get::<Mesh3d>());
        (visible.flat_map(|visible| visible.iter_visible()))
            .filter_map(|(_, &entity)| meshes.get(instances.mesh_asset_id(entity)?))
            .map(|mesh| match mesh.buffer_info {
                RenderMeshBufferInfo::Indexed { count, .. } => u64::from(count / 3),
                RenderMeshBufferInfo::NonIndexed => u64::from(mesh.vertex_count / 3),
            })
            .sum()
    }

    /// The share of the pixels, from 0 to 1, in which two scenes visibly differ.
    pub fn share_unlike(&self, other: &Self) -> f64 {
        let picture = self.picture();
        picture.differing(&other.picture(), 0.02) as f64 / picture.pixels.len() as f64
    }

    /// Panics unless that share lies in `range`. A time means nothing if a side drew something else.
    #[track_caller]
    pub fn assert_unlike(&self, other: &Self, range: RangeInclusive<f64>) {
        let share = self.share_unlike(other);
        assert!(
            range.contains(&share),
            "{share} of the pixels differ, not {range:?}"
        );
    }
}
