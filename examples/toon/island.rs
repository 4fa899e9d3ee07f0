//! Puts the scene together.

use bevy::{camera::visibility::VisibilityRange, light::NotShadowCaster, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::textures;

use crate::{
    Duck, Prop, Puff, Reeds, Sway,
    common::{Selected, ball},
    highlight,
    props::{self, Model},
};

const SEA: Color = Color::srgb(0.16, 0.6, 0.78);
pub const CHIMNEY: Vec3 = vec3(-0.6, 3.6, 0.0);
pub const HUT: Vec3 = vec3(-1.2, LAWN_HEIGHT, -0.5);
pub const CAMPER: Vec3 = vec3(0.75, LAWN_HEIGHT, 2.1);
const FIRE: Vec3 = vec3(1.65, LAWN_HEIGHT, 2.45);
const LAWN_HEIGHT: f32 = 0.45;

/// Trees change their level of detail between these distances, in metres.
const NEAR_TO_FAR: std::ops::Range<f32> = 26.0..30.0;

struct Builder<'a, 'w, 's> {
    commands: Commands<'w, 's>,
    assets: &'a AssetServer,
    root: Entity,
}

pub fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    let root = commands.spawn((
        Name::new("Island"),
        ToonShading::default(),
        Transform::IDENTITY,
        Visibility::default(),
    ));
    let mut builder = Builder {
        root: root.id(),
        commands,
        assets: &assets,
    };
    builder.land_and_water();
    builder.props();
    builder.camp();
    builder.reeds();
    builder.smoke();
}

impl Builder<'_, '_, '_> {
    fn add(&mut self, model: Model, parent: Entity, extra: impl Bundle + Clone) {
        for (mesh, color) in model {
            let material = MeshMaterial3d(self.assets.add(StandardMaterial {
                perceptual_roughness: 0.75,
                ..color.into()
            }));
            let mesh = Mesh3d(self.assets.add(mesh));
            (self.commands).spawn((mesh, material, ChildOf(parent), extra.clone()));
        }
    }

    fn prop(&mut self, name: &'static str, extra: impl Bundle) -> Entity {
        let prop = (
            Name::new(name),
            Prop,
            Visibility::default(),
            ChildOf(self.root),
        );
        self.commands.spawn((prop, extra)).id()
    }

    fn land_and_water(&mut self) {
        let mound = |radius_top, radius_bottom, top: f32, height: f32| {
            let shape = ConicalFrustum {
                radius_top,
                radius_bottom,
                height,
            };
            (shape.mesh().resolution(96).build()).translated_by(Vec3::Y * (top - 0.5 * height))
        };
        let sand = Color::srgb(0.95, 0.84, 0.58);
        let lawn = (
            mound(4.0, 4.06, LAWN_HEIGHT, 0.3),
            Color::srgb(0.55, 0.8, 0.32),
        );
        self.add(vec![lawn], self.root, ());
        let shallows = (mound(4.87, 7.5, -0.02, 1.23), Color::srgb(0.45, 0.95, 0.85));
        self.add(
            vec![(mound(4.3, 4.9, 0.25, 0.28), sand), shallows],
            self.root,
            NoInk,
        );

        let sheet = |height| {
            Plane3d::default()
                .mesh()
                .size(400.0, 400.0)
                .build()
                .translated_by(Vec3::Y * height)
        };
        self.add(
            vec![(sheet(-1.1), SEA.darker(0.06))],
            self.root,
            (NoInk, NotShadowCaster),
        );
        self.add(
            vec![(sheet(0.0), SEA.with_alpha(0.62))],
            self.root,
            NotShadowCaster,
        );
    }

    fn props(&mut self) {
        let hut = self.prop("Hut", Transform::from_translation(HUT));
        self.add(props::hut(), hut, ());
        let out_to_sea =
            Transform::from_xyz(3.4, 0.05, 1.6).with_rotation(Quat::from_rotation_y(-0.4));
        let jetty = self.prop("Jetty", out_to_sea);
        self.add(props::jetty(), jetty, ());

        for (x, z, size) in [(1.5, -2.3, 1.3), (-3.6, -1.1, 0.8), (2.7, -0.7, 0.8)] {
            let place = Transform::from_xyz(x, LAWN_HEIGHT, z).with_scale(Vec3::splat(size));
            let shade = Inked {
                color: InkColor::Shade(0.8),
                width: Some(2.5),
                ..default()
            };
            let tree = self.prop("Tree", (place, shade));
            let range = |start_margin, end_margin| VisibilityRange {
                start_margin,
                end_margin,
                use_aabb: false,
            };
            self.add(props::tree(10), tree, range(0.0..0.0, NEAR_TO_FAR));
            self.add(props::tree(2), tree, range(NEAR_TO_FAR, 80.0..100.0));
        }

        for (start, size) in [(0.3, 1.25), (0.06, 0.8), (-0.12, 0.8)] {
            let duck = self.prop(
                "Duck",
                (Duck(start), Transform::from_scale(Vec3::splat(size))),
            );
            self.add(props::duck(), duck, ());
            (self.commands.entity(duck)).insert_if((highlight(), Selected), || size > 1.0);
        }

        for (x, y, z, size) in [
            (-4.6, -0.2, 3.0, 0.7),
            (-3.9, -0.45, 4.2, 0.4),
            (4.0, -0.6, 4.4, 0.45),
            (2.6, 0.5, 0.3, 0.35),
        ] {
            let turned = Transform::from_xyz(x, y, z).with_rotation(Quat::from_rotation_y(x));
            let rock = self.prop("Rock", turned);
            let mesh = props::faceted(ball(0).scaled_by(vec3(1.2, 0.9, 1.0) * size));
            self.add(vec![(mesh, Color::srgb(0.62, 0.6, 0.68))], rock, ());
        }
    }

    /// A camper by a fire, and a lantern in the hut.
    fn camp(&mut self) {
        let facing_the_fire =
            Transform::from_translation(CAMPER).with_rotation(Quat::from_rotation_y(0.55));
        let camper = self.prop("Camper", facing_the_fire);
        self.add(props::camper(), camper, ());
        let mut shift_map = textures::colors(UVec2::splat(256), props::face_shift);
        shift_map.texture_descriptor.format =
            shift_map.texture_descriptor.format.remove_srgb_suffix();
        let face = ToonShading {
            shift_map: Some(self.assets.add(shift_map)),
            shade: Color::linear_rgb(0.5, 0.26, 0.26),
            ..default()
        };
        self.add(props::head(), camper, face);

        let hearth = self.prop("Campfire", Transform::from_translation(FIRE));
        self.add(props::hearth(), hearth, ());
        let flame = StandardMaterial {
            emissive: LinearRgba::rgb(6.0, 2.0, 0.25),
            ..Color::BLACK.into()
        };
        let (flame, drop) = (self.assets.add(flame), self.assets.add(props::flame()));
        for (place, size, intensity) in [
            (FIRE + Vec3::Y * 0.35, 1.0, 60_000.0),
            (HUT + vec3(-0.75, 0.95, -0.6), 0.3, 16_000.0),
        ] {
            let light = PointLight {
                color: Color::srgb(1.0, 0.68, 0.36),
                intensity,
                range: 9.0,
                shadow_maps_enabled: true,
                ..default()
            };
            let look = (
                Mesh3d(drop.clone()),
                MeshMaterial3d(flame.clone()),
                NotShadowCaster,
                NoInk,
            );
            let place = Transform::from_translation(place).with_scale(Vec3::splat(size));
            self.commands
                .spawn((light, look, place, ChildOf(self.root)));
        }
    }

    fn reeds(&mut self) {
        let mesh = Mesh3d(self.assets.add(props::tuft()));
        let material = MeshMaterial3d(self.assets.add(Reeds {
            base: Color::srgb(0.42, 0.72, 0.25).into(),
            extension: Sway {},
        }));
        let ink = Inked {
            color: InkColor::Fixed(Color::srgb(0.08, 0.25, 0.1)),
            width: Some(1.25),
            silhouettes_only: true,
            ..default()
        };
        for (x, z) in [
            (-3.2, 1.6),
            (-2.6, 2.5),
            (-3.5, 0.8),
            (-0.9, 3.4),
            (-0.3, 3.6),
            (2.2, 1.0),
        ] {
            let place = Transform::from_xyz(x, LAWN_HEIGHT, z)
                .with_rotation(Quat::from_rotation_y(9.0 * x));
            let tuft = (
                mesh.clone(),
                material.clone(),
                place.with_scale(Vec3::splat(0.75)),
            );
            (self.commands).spawn((tuft, ink, NotShadowCaster, ChildOf(self.root)));
        }
    }

    fn smoke(&mut self) {
        for index in 0..7 {
            let puff = (Puff(index as f32 / 7.0 + 0.03), NotShadowCaster);
            let material = StandardMaterial {
                alpha_mode: AlphaMode::Blend,
                ..Color::WHITE.into()
            };
            let look = (
                Mesh3d(self.assets.add(ball(6))),
                MeshMaterial3d(self.assets.add(material)),
            );
            self.commands.spawn((puff, look, ChildOf(self.root)));
        }
    }
}
