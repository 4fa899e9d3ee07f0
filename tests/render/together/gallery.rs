//! A wall of tiles, each of which has a colour of its own only while its effect works.

use bevy::{
    camera::visibility::RenderLayers, ecs::system::RunSystemOnce, light::NotShadowCaster,
    prelude::*,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use crate::stage::*;

/// The camera is this far from the tiles, and sees 4 m of them from top to bottom.
const DISTANCE: f32 = 20.0;
pub const SIZE: UVec2 = uvec2(181, 135);

const RED: Vec3 = Vec3::X;
const GREEN: Vec3 = Vec3::Y;
const BLUE: Vec3 = Vec3::Z;
const FOG: Vec3 = vec3(0.0, 1.0, 1.0);

pub struct Probe {
    pub effect: &'static str,
    position: Vec3,
    color: Vec3,
    pub is_on_camera: bool,
}

pub struct Gallery {
    pub probes: Vec<Probe>,
    pub root: Entity,
}

fn color(channels: Vec3) -> Color {
    LinearRgba::from_vec3(channels).into()
}

pub fn projection(is_orthographic: bool) -> Projection {
    let scaling_mode = bevy::camera::ScalingMode::FixedVertical {
        viewport_height: 4.0,
    };
    match is_orthographic {
        true => OrthographicProjection {
            scaling_mode,
            ..OrthographicProjection::default_3d()
        }
        .into(),
        false => PerspectiveProjection {
            fov: 2.0 * (2.0 / DISTANCE).atan(),
            ..default()
        }
        .into(),
    }
}

pub fn eye() -> Transform {
    Transform::from_xyz(0.0, 0.0, DISTANCE)
}

pub fn camera_effects(scale_factor: f32) -> impl Bundle {
    let fog = FogLighting {
        falloff: FogShape::Exponential { visibility: 5.0 },
        start_distance: DISTANCE + 2.0,
        color: color(FOG),
        albedo: Color::BLACK,
        ceiling: 1e4,
        dims_lights: false,
        ..default()
    };
    let silhouettes = InkLine {
        width: 8.0 / scale_factor,
        color: color(BLUE),
    };
    (
        fog,
        InkLines {
            silhouettes,
            thinning_distance: 100.0,
            ..default()
        },
        EdgeSmoothing::default(),
    )
}

impl Gallery {
    pub fn new(stage: &mut Stage, scale_factor: f32, layers: RenderLayers) -> Self {
        let root = stage.spawn((Transform::IDENTITY, Visibility::default(), NoInk));
        let mut gallery = Self {
            probes: Vec::new(),
            root,
        };
        gallery.add_surfaces(stage);
        gallery.add_others(stage, scale_factor);
        gallery.add_small_ones(stage, scale_factor);
        let sun = stage.sun(Vec3::NEG_Z, false);
        stage.insert(sun, ChildOf(root));
        for part in stage.world().get::<Children>(root).unwrap().to_vec() {
            stage.insert(part, layers.clone());
        }
        stage.on_camera((
            eye(),
            projection(false),
            camera_effects(scale_factor),
            layers,
        ));
        gallery
    }

    /// The next free place, with a probe at `offset` from its middle.
    fn place(&mut self, effect: &'static str, offset: Vec3, color: Vec3) -> (Transform, ChildOf) {
        let index = self.probes.len();
        // Small tiles lie between the corners of the first sixteen.
        let cell = match index.checked_sub(16) {
            None => vec2((index % 4) as f32, (index / 4) as f32),
            Some(index) => vec2((index % 3) as f32, (index / 3) as f32) + 0.5,
        };
        let middle = ((cell - 1.5) * vec2(1.2, 0.95)).extend(0.0);
        let is_on_camera = effect.starts_with("FogLighting") || effect == "InkLines";
        self.probes.push(Probe {
            effect,
            position: middle + offset,
            color,
            is_on_camera,
        });
        (Transform::from_translation(middle), ChildOf(self.root))
    }

    fn add_surfaces(&mut self, stage: &mut Stage) {
        let tile = || Mesh::from(Rectangle::from_length(0.6));
        let sideways = || {
            tile().with_inserted_attribute(
                Mesh::ATTRIBUTE_NORMAL,
                vec![vec3(1.0, 0.0, -0.2).normalize(); 4],
            )
        };
        let paint = |channels| StandardMaterial {
            base_color: color(channels),
            ..matte()
        };
        let black = || unlit(Color::BLACK);
        let mut at = |effect, color| self.place(effect, Vec3::ZERO, color);

        stage.object(sideways(), paint(RED), (at("FlatShaded", RED), FlatShaded));
        let ramp = Bump::new(stage.add(float_map(8, |at| at.x as f32 / 8.0)), 60.0);
        stage.object(tile(), paint(GREEN), (at("Bump", Vec3::ZERO), ramp));
        let highlight = ClassicShading {
            specular: color(RED + BLUE),
            shininess: 1.0,
            ..ClassicShading::GOURAUD
        };
        stage.object(
            tile(),
            paint(Vec3::ZERO),
            (at("ClassicShading", RED + BLUE), highlight),
        );
        let back = BackFace {
            color: Some(color(GREEN)),
        };
        stage.object(
            tile().rotated_by(Quat::from_rotation_y(std::f32::consts::PI)),
            black(),
            (at("BackFace", GREEN), back),
        );

        let strip = stage.add(color_image(uvec2(2, 12), |_| LinearRgba::BLUE));
        let map = stage
            .world_mut()
            .run_system_once(move |mut maps: CubeMaps| maps.from_strip(strip.clone()))
            .ok();
        stage.object(
            tile(),
            matte(),
            (at("CubeMapped", BLUE), CubeMapped { map, ..default() }),
        );
        let lines = SurfaceLines {
            pattern: LinePattern::Rim,
            width: 64.0,
            color: color(RED + GREEN),
        };
        stage.object(
            Sphere::new(0.35),
            black(),
            (
                self.place("SurfaceLines", Vec3::X * 0.18, RED + GREEN),
                lines,
            ),
        );
        let edges = TextureEdges(Edges {
            mode: EdgeMode::X { gain: 100.0 },
            color: color(RED),
            background: Some(Color::BLACK),
            ..default()
        });
        let gradient = stage.add(color_image(uvec2(2, 1), |at| LinearRgba::gray(at.x as f32)));
        let textured = StandardMaterial {
            base_color_texture: Some(gradient),
            ..unlit(Color::WHITE)
        };
        stage.object(
            tile(),
            textured,
            (self.place("TextureEdges", Vec3::ZERO, RED), edges),
        );

        let (screen, parent) = self.place("Projector", Vec3::ZERO, RED + GREEN);
        stage.object(tile(), black(), (screen, parent.clone()));
        let projector = Projector {
            tint: color(RED + GREEN),
            range: 2.0,
            ..deep_paint(default(), 0.8)
        };
        stage.spawn((
            projector,
            Transform::from_translation(screen.translation + Vec3::Z),
            parent,
        ));
    }

    fn add_others(&mut self, stage: &mut Stage, scale_factor: f32) {
        let small = || Rectangle::from_length(0.3);
        let swelling = (
            Tessellated::level(3.0),
            Displacement::new(stage.add(float_map(4, |_| 1.0)), 0.3),
        );
        stage.object(
            Sphere::new(0.1).mesh().uv(6, 4),
            unlit(color(RED)),
            (self.place("Displacement", Vec3::X * 0.24, RED), swelling),
        );
        let outline = Outlined {
            scaling: OutlineScaling::Fixed,
            ..Outlined::new(color(GREEN), 8.0 / scale_factor)
        };
        stage.object(
            small(),
            unlit(Color::BLACK),
            (self.place("Outlined", Vec3::X * 0.27, GREEN), outline),
        );
        stage.object(
            small(),
            unlit(Color::BLACK),
            (
                self.place("InkLines", Vec3::X * 0.15, BLUE),
                OptOut::<NoInk>::default(),
            ),
        );

        let far = |(mut place, parent): (Transform, ChildOf)| {
            place.translation.z = -8.0;
            (place, parent, NotShadowCaster)
        };
        let large = || Rectangle::from_length(1.5);
        stage.object(
            large(),
            unlit(color(RED)),
            far(self.place("FogLighting", Vec3::NEG_Z * 8.0, FOG)),
        );
        let glass = StandardMaterial {
            alpha_mode: AlphaMode::Blend,
            ..unlit(color(RED))
        };
        stage.object(
            large(),
            glass,
            far(self.place("FogLighting on glass", Vec3::NEG_Z * 8.0, FOG)),
        );
        stage.object(
            Rectangle::from_length(0.6),
            unlit(color(RED)),
            (far(self.place("NoFog", Vec3::NEG_Z * 8.0, RED)), NoFog),
        );
        let smoke = FogRegion {
            visibility: 0.05,
            tint: color(GREEN),
            ..default()
        };
        let (mut place, parent) = self.place("FogLighting in a region", Vec3::NEG_Z * 2.6, GREEN);
        (place.translation.z, place.scale) = (-2.6, Vec3::splat(0.5));
        stage.spawn((smoke, place, parent));
    }

    fn add_small_ones(&mut self, stage: &mut Stage, scale_factor: f32) {
        let small = || Rectangle::from_length(0.3);
        let toon = ToonShading {
            ramp: Some(stage.add(color_image(uvec2(2, 1), |_| LinearRgba::GREEN))),
            highlight: Color::BLACK,
            rim: Color::BLACK,
            ..default()
        };
        stage.object(
            small(),
            matte(),
            (self.place("ToonShading", Vec3::ZERO, GREEN), toon),
        );

        let inked = Inked {
            color: InkColor::Fixed(color(RED + BLUE)),
            width: Some(8.0 / scale_factor),
            ..default()
        };
        let place = self.place("Inked", Vec3::X * 0.14, RED + BLUE);
        stage.object(
            small(),
            unlit(Color::BLACK),
            (place, inked, OptOut::<NoInk>::default()),
        );

        let (screen, parent) = self.place("NoPaint", Vec3::ZERO, GREEN);
        stage.object(
            small(),
            unlit(color(GREEN)),
            (screen, parent.clone(), NoPaint),
        );
        let paint = Projector {
            tint: color(RED),
            finish: PaintFinish::Unlit,
            range: 1.0,
            ..deep_paint(default(), 0.4)
        };
        let place = Transform::from_translation(screen.translation + Vec3::Z * 0.5);
        stage.spawn((paint, place, parent));

        let swelling = (
            Tessellated::level(3.0),
            Displacement::new(stage.add(float_map(4, |_| 0.0)), 1.0),
            DetailDisplacement(Displacement::new(stage.add(float_map(4, |_| 1.0)), 0.16)),
        );
        let place = self.place("DetailDisplacement", Vec3::X * 0.09, BLUE);
        stage.object(
            Sphere::new(0.03).mesh().uv(6, 4),
            unlit(color(BLUE)),
            (place, swelling),
        );
    }

    /// The effects that `camera` does not show.
    pub fn missing(&self, world: &World, camera: Entity, picture: &Picture) -> Vec<&Probe> {
        let (camera, eye) = world
            .entity(camera)
            .components::<(&Camera, &GlobalTransform)>();
        let is_missing = |probe: &&Probe| {
            let pixel = camera.world_to_viewport(eye, probe.position).unwrap()
                * camera.target_scaling_factor().unwrap();
            !picture
                .at(pixel.x as u32, pixel.y as u32)
                .xyz()
                .abs_diff_eq(probe.color, 0.3)
        };
        self.probes.iter().filter(is_missing).collect()
    }

    #[track_caller]
    pub fn assert_whole(&self, stage: &mut Stage, case: impl std::fmt::Debug) {
        let picture = stage.shot();
        let missing = self.missing(stage.world(), stage.camera, &picture);
        assert_eq!(
            missing.iter().map(|probe| probe.effect).collect::<Vec<_>>(),
            [""; 0],
            "{case:?}"
        );
    }
}
