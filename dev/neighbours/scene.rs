//! A sunlit scene with another crate's plugins, and with or without ours.

use std::path::PathBuf;

use bevy::{
    app::PluginGroupBuilder,
    camera::{RenderTarget, ShadowLodOrigin},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;
use headless::{Headless, Picture};

pub const SIZE: UVec2 = uvec2(480, 320);
pub const RED: LinearRgba = LinearRgba::RED;

#[derive(Deref, DerefMut)]
pub struct Scene {
    #[deref]
    app: Headless,
    pub camera: Entity,
    pub sun: Entity,
    target: Handle<Image>,
}

impl Scene {
    pub fn new(has_ours: bool, add_theirs: impl FnOnce(&mut App)) -> Self {
        Self::with(headless::plugins(), has_ours, add_theirs)
    }

    pub fn with(
        bevys: PluginGroupBuilder,
        has_ours: bool,
        add_theirs: impl FnOnce(&mut App),
    ) -> Self {
        let mut app = App::new();
        app.add_plugins(bevys)
            .insert_resource(ClearColor(Color::srgb(0.5, 0.65, 0.85)));
        if has_ours {
            app.add_plugins(ShadecraftPlugins);
        }
        add_theirs(&mut app);
        let mut app = Headless::new(app);
        // Some of their own pipelines are too large for WebGPU.
        app.checks_platforms = false;
        app.wait_while(|world| {
            world
                .get_resource::<TessellationStatus>()
                .is_some_and(|status| status.is_busy)
        });
        let target = app.target(SIZE, TextureFormat::Rgba8UnormSrgb);
        let camera = (
            Camera3d::default(),
            RenderTarget::from(target.clone()),
            (ShadowLodOrigin, Tonemapping::None, DebandDither::Disabled),
            Transform::from_xyz(0.0, 2.0, 6.0).looking_at(Vec3::Y, Vec3::Y),
        );
        let sun = DirectionalLight {
            illuminance: 2500.0,
            shadow_maps_enabled: true,
            ..default()
        };
        let shining = Transform::default().looking_to(vec3(-1.0, -2.0, -1.5), Vec3::Y);
        Self {
            camera: app.world_mut().spawn(camera).id(),
            sun: app.world_mut().spawn((sun, shining)).id(),
            app,
            target,
        }
    }

    pub fn object(&mut self, mesh: impl Into<Mesh>, color: Color, extra: impl Bundle) -> Entity {
        let world = self.world_mut();
        let (mesh, material) = (
            world.add_asset(mesh),
            world.add_asset::<StandardMaterial>(color),
        );
        world
            .spawn((Mesh3d(mesh), MeshMaterial3d(material), extra))
            .id()
    }

    pub fn add_ground(&mut self, extra: impl Bundle) -> Entity {
        self.object(
            Plane3d::default().mesh().size(16.0, 16.0),
            Color::srgb(0.4, 0.55, 0.3),
            extra,
        )
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.world_mut().entity_mut(entity).insert(bundle);
    }

    pub fn on_camera(&mut self, bundle: impl Bundle) {
        self.insert(self.camera, bundle);
    }

    /// Runs so many frames of a sixtieth of a second. Otherwise the clock stands still.
    pub fn play(&mut self, frames: u32) {
        self.set_time_step(std::time::Duration::from_secs(1) / 60);
        (0..frames).for_each(|_| self.frame().unwrap());
        self.set_time_step(default());
    }

    /// The picture once all has loaded. It is saved if `SHADECRAFT_PICTURES` names a folder.
    pub fn shot(&mut self, name: &str) -> Picture {
        self.settle().unwrap();
        let picture = self.read(&self.target);
        if let Some(folder) = std::env::var_os("SHADECRAFT_PICTURES") {
            picture
                .save(PathBuf::from(folder).join(format!("{name}.png")))
                .unwrap();
        }
        picture
    }
}

/// Builds a scene without our plugins and with them, and returns the second if they look the same.
pub fn unchanged_by_our_plugins(name: &str, build: impl Fn(bool) -> Scene) -> (Scene, Picture) {
    let stock = build(false).shot(&format!("{name}_stock"));
    let mut scene = build(true);
    let picture = scene.shot(name);
    assert_eq!(picture.differing(&stock, 0.01), 0);
    (scene, picture)
}

/// It lets a quarter through from 4.5 m away.
pub fn thick_fog() -> FogLighting {
    FogLighting {
        falloff: FogShape::Exponential { visibility: 10.0 },
        color: Color::srgb(0.7, 0.7, 0.7),
        ..default()
    }
}

pub fn red_ink() -> InkLines {
    let silhouettes = InkLine {
        width: 3.0,
        color: RED.into(),
    };
    InkLines {
        silhouettes,
        ..default()
    }
}

pub fn count(picture: &Picture, is_counted: impl Fn(Vec3) -> bool) -> usize {
    picture
        .iter()
        .filter(|(_, color)| is_counted(color.xyz()))
        .count()
}

pub fn reds(picture: &Picture) -> usize {
    count(picture, |color| color.x > 0.8 && color.y + color.z < 0.2)
}
