//! A headless app with the plugin, and shorthands for filling and photographing it.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use bevy::{
    asset::{RecursiveDependencyLoadState::Failed, RenderAssetUsages},
    camera::RenderTarget,
    core_pipeline::{
        prepass::{DeferredPrepass, DepthPrepass},
        tonemapping::{DebandDither, Tonemapping},
    },
    light::{Atmosphere, atmosphere::ScatteringMedium},
    pbr::{AtmosphereSettings, DefaultOpaqueRendererMethod},
    prelude::*,
    render::{
        RenderPlugin,
        render_resource::{Extent3d, TextureDimension, TextureFormat},
        settings::{WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_shadecraft::{prelude::*, tessellation::BakeError};
use headless::{Headless, Picture};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Renderer {
    Forward,
    Deferred,
}

#[derive(Deref, DerefMut)]
pub struct Stage {
    #[deref]
    pub app: Headless,
    pub target: Handle<Image>,
    pub camera: Entity,
}

impl Stage {
    /// A black scene with no light, whose camera shows linear values without MSAA.
    pub fn new(size: UVec2) -> Self {
        Self::with(size, headless::plugins(), |_| {})
    }

    pub fn with(
        size: UVec2,
        plugins: bevy::app::PluginGroupBuilder,
        configure: impl FnOnce(&mut App),
    ) -> Self {
        let mut app = App::new();
        app.add_plugins((plugins, ShadecraftPlugins))
            .insert_resource(ClearColor(Color::BLACK))
            .insert_resource(bevy::light::DirectionalLightShadowMap { size: 1024 })
            .insert_resource(GlobalAmbientLight::NONE);
        configure(&mut app);
        let mut app = Headless::new(app);
        app.wait_while(|world| world.resource::<TessellationStatus>().is_busy);
        let target = app.target(size, TextureFormat::Rgba16Float);
        let camera = app.world_mut().spawn(plain_camera(&target)).id();
        let mut stage = Self {
            app,
            target,
            camera,
        };
        stage.look(vec3(0.0, 0.0, 4.0), Vec3::ZERO);
        stage
    }

    /// On a device with other limits or features than the adapter's.
    pub fn on_device(size: UVec2, settings: WgpuSettings) -> Self {
        Self::with(size, plugins_for(settings), |_| {})
    }

    pub fn with_webgpu_limits(size: UVec2) -> Self {
        Self::on_device(size, webgpu_limits())
    }

    pub fn using(size: UVec2, renderer: Renderer) -> Self {
        Self::new(size).rendered(renderer)
    }

    pub fn rendered(mut self, renderer: Renderer) -> Self {
        if renderer == Renderer::Deferred {
            self.insert_resource(DefaultOpaqueRendererMethod::deferred());
            self.on_camera((DepthPrepass, DeferredPrepass));
        }
        self
    }

    /// Gives the camera a target like a window. Unlike the usual one, it has not the format of HDR.
    pub fn with_8_bit_target(mut self, size: UVec2) -> Self {
        self.target = self.app.target(size, TextureFormat::Rgba8UnormSrgb);
        self.on_camera(RenderTarget::from(self.target.clone()));
        self
    }

    pub fn look(&mut self, from: Vec3, at: Vec3) {
        let up = if (at - from).xz() == Vec2::ZERO {
            Vec3::NEG_Z
        } else {
            Vec3::Y
        };
        self.on_camera(Transform::from_translation(from).looking_at(at, up));
    }

    pub fn on_camera(&mut self, bundle: impl Bundle) {
        self.insert(self.camera, bundle);
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.world_mut().entity_mut(entity).insert(bundle);
    }

    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        self.world_mut().entity_mut(entity).remove::<B>();
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    pub fn add<A: Asset>(&mut self, asset: impl Into<A>) -> Handle<A> {
        self.world_mut().add_asset(asset)
    }

    pub fn object(
        &mut self,
        mesh: impl Into<Mesh>,
        material: impl Into<StandardMaterial>,
        extra: impl Bundle,
    ) -> Entity {
        let (mesh, material) = (self.add(mesh), self.add::<StandardMaterial>(material));
        self.spawn((Mesh3d(mesh), MeshMaterial3d(material), extra))
    }

    pub fn sun(&mut self, toward: Vec3, shadows: bool) -> Entity {
        let light = DirectionalLight {
            illuminance: 3000.0,
            shadow_maps_enabled: shadows,
            ..default()
        };
        let cascades = bevy::light::CascadeShadowConfigBuilder {
            num_cascades: 1,
            maximum_distance: 20.0,
            ..default()
        };
        self.spawn((
            light,
            cascades.build(),
            Transform::default().looking_to(toward, Vec3::Z),
        ))
    }

    pub fn add_atmosphere(&mut self) {
        let air = self.add::<ScatteringMedium>(ScatteringMedium::earth(32, 32));
        self.spawn(Atmosphere::earth(air));
        self.on_camera(AtmosphereSettings::default());
    }

    pub fn load<A: Asset>(&mut self, path: impl Into<PathBuf>) -> Handle<A> {
        self.try_load(path).unwrap()
    }

    /// Loads a file and all that it refers to.
    pub fn try_load<A: Asset>(&mut self, path: impl Into<PathBuf>) -> Result<Handle<A>, String> {
        let server = self.world().resource::<AssetServer>().clone();
        let handle = server.load(path.into());
        while !server.is_loaded_with_dependencies(&handle) {
            if let Failed(error) = server.recursive_dependency_load_state(&handle) {
                return Err(error.to_string());
            }
            self.frames(1);
        }
        Ok(handle)
    }

    pub fn frames(&mut self, count: u32) {
        for _ in 0..count {
            self.frame().unwrap();
        }
    }

    /// The picture once everything has loaded. It is saved if `SHADECRAFT_PICTURES` names a folder.
    pub fn shot(&mut self) -> Picture {
        self.settle().unwrap();
        self.picture()
    }

    /// The picture of the last frame.
    pub fn picture(&self) -> Picture {
        let picture = self.read(&self.target);
        let wild = picture.iter().find(|(_, pixel)| !pixel.is_finite());
        assert_eq!(wild, None, "a pixel is not finite");
        if let Some(folder) = std::env::var_os("SHADECRAFT_PICTURES") {
            let test = std::thread::current().name().unwrap().replace("::", "-");
            let mut paths =
                (0..).map(|number| PathBuf::from(&folder).join(format!("{test}-{number:02}.png")));
            picture
                .save(paths.find(|path| !path.exists()).unwrap())
                .unwrap();
        }
        picture
    }

    pub fn try_bake(&mut self, entities: &[Entity]) -> Vec<Result<Mesh, BakeError>> {
        self.settle().unwrap();
        let results: Arc<Mutex<Vec<_>>> = default();
        let mut observers = Vec::new();
        for (order, &entity) in entities.iter().enumerate() {
            let results = results.clone();
            let observer = Observer::new(move |baked: On<TessellationBaked>| {
                results.lock().unwrap().push((order, baked.mesh.clone()))
            });
            observers.push(self.spawn(observer.with_entity(entity)));
            self.insert(entity, BakeTessellation);
        }
        for _ in 0..100 {
            if results.lock().unwrap().len() < entities.len() {
                self.frames(1);
            }
        }
        observers
            .into_iter()
            .for_each(|observer| _ = self.world_mut().despawn(observer));
        let mut results = std::mem::take(&mut *results.lock().unwrap());
        assert_eq!(results.len(), entities.len(), "a bake never finished");
        results.sort_by_key(|(order, _)| *order);
        results.into_iter().map(|(_, mesh)| mesh).collect()
    }

    pub fn bake(&mut self, entity: Entity) -> Mesh {
        self.try_bake(&[entity]).remove(0).unwrap()
    }

    pub fn status(&self) -> TessellationStatus {
        *self.world().resource()
    }

    /// The pixel that shows a world position.
    pub fn pixel_of(&self, position: Vec3) -> Vec2 {
        let (camera, transform) = self
            .world()
            .entity(self.camera)
            .components::<(&Camera, &GlobalTransform)>();
        camera.world_to_viewport(transform, position).unwrap()
    }

    /// From the eye of a perspective camera.
    pub fn ray_through(&self, pixel: UVec2) -> Ray3d {
        let (camera, transform) = self
            .world()
            .entity(self.camera)
            .components::<(&Camera, &GlobalTransform)>();
        Ray3d {
            origin: transform.translation(),
            ..camera
                .viewport_to_world(transform, pixel.as_vec2() + 0.5)
                .unwrap()
        }
    }
}

pub fn plugins_for(device: WgpuSettings) -> bevy::app::PluginGroupBuilder {
    headless::plugins().set(RenderPlugin {
        render_creation: device.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    })
}

pub fn webgpu_limits() -> WgpuSettings {
    WgpuSettings {
        priority: WgpuSettingsPriority::WebGPU,
        limits: default(),
        ..default()
    }
}

pub fn plain_camera(target: &Handle<Image>) -> impl Bundle + use<> {
    (
        Camera3d::default(),
        bevy::camera::ShadowLodOrigin,
        RenderTarget::from(target.clone()),
        Tonemapping::None,
        DebandDither::Disabled,
        Msaa::Off,
    )
}

pub fn unlit(color: impl Into<Color>) -> StandardMaterial {
    StandardMaterial {
        base_color: color.into(),
        unlit: true,
        ..default()
    }
}

/// A diffuse white surface with no highlight.
pub fn matte() -> StandardMaterial {
    StandardMaterial {
        perceptual_roughness: 1.0,
        reflectance: 0.0,
        ..default()
    }
}

pub fn image(size: UVec2, format: TextureFormat, texel: impl Fn(UVec2) -> Vec<u8>) -> Image {
    let data = (0..size.element_product())
        .flat_map(|at| texel(uvec2(at % size.x, at / size.x)))
        .collect();
    let extent = Extent3d {
        width: size.x,
        height: size.y,
        depth_or_array_layers: 1,
    };
    Image::new(
        extent,
        TextureDimension::D2,
        data,
        format,
        RenderAssetUsages::default(),
    )
}

pub fn color_image(size: UVec2, color: impl Fn(UVec2) -> LinearRgba) -> Image {
    image(size, TextureFormat::Rgba8UnormSrgb, |at| {
        Srgba::from(color(at)).to_u8_array().into()
    })
}

pub fn float_map(side: u32, height: impl Fn(UVec2) -> f32) -> Image {
    image(UVec2::splat(side), TextureFormat::R32Float, |at| {
        height(at).to_ne_bytes().into()
    })
}

/// What a camera with the default exposure shows for a candela per square metre.
pub fn exposure() -> f32 {
    bevy::camera::Exposure::default().exposure()
}

/// How many pixels differ by more than `tolerance` in a colour channel.
pub fn differing(a: &Picture, b: &Picture, tolerance: f32) -> usize {
    a.differing(b, tolerance)
}

pub fn count(picture: &Picture, predicate: impl Fn(Vec3) -> bool) -> usize {
    picture
        .pixels
        .iter()
        .filter(|pixel| predicate(pixel.xyz()))
        .count()
}

/// The files under `SHADECRAFT_MODELS` that `keep` accepts. There must be some.
pub fn sample_files(keep: impl Fn(&std::path::Path) -> bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let root = std::env::var_os("SHADECRAFT_MODELS").expect("SHADECRAFT_MODELS is set");
    let mut folders = vec![PathBuf::from(root)];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().expect("SHADECRAFT_MODELS names a folder") {
            let path = entry.unwrap().path().canonicalize().unwrap();
            if path.is_dir() {
                folders.push(path)
            } else if keep(&path) {
                files.push(path)
            }
        }
    }
    assert!(
        !files.is_empty(),
        "SHADECRAFT_MODELS lacks this test's files"
    );
    files.sort();
    files
}

/// Paint that is thrown from up to 20 m away, and that meshes block.
pub fn deep_paint(slide: Handle<Image>, height: f32) -> Projector {
    Projector {
        lens: Lens::Orthographic { height },
        mode: ProjectorMode::Paint,
        ..Projector::light(slide)
    }
}
