//! Thousands of random changes to a running game. It counts all memory, so it has a binary of its own.

#[path = "render/stage.rs"]
#[allow(dead_code)]
mod stage;

use std::alloc::System;

use bevy::{
    core_pipeline::prepass::NormalPrepass,
    prelude::*,
    render::render_resource::{PipelineCache, TextureFormat},
};
use bevy_shadecraft::prelude::*;
use fastrand::Rng;
use stage::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const STEPS: usize = 2400;
const SIZE: UVec2 = uvec2(64, 48);
/// The side of a tile, in metres.
const TILE: f32 = 0.5;

/// What it does depends on its seed alone, and not on the frames in between.
struct Game {
    random: Rng,
    /// Without them it shows what Bevy itself keeps.
    has_effects: bool,
    nodes: [Option<Entity>; 16],
    second_camera: Option<Entity>,
    meshes: [Handle<Mesh>; 3],
    tiles: [Handle<Mesh>; 2],
    materials: [Handle<StandardMaterial>; 3],
    images: [Handle<Image>; 3],
    smoke: Handle<Image>,
}

fn mesh(random: &mut Rng) -> Mesh {
    match random.bool() {
        true => Sphere::new(0.3 + 0.3 * random.f32())
            .mesh()
            .uv(random.u32(4..8), 4),
        false => Cuboid::from_length(0.4 + 0.4 * random.f32()).into(),
    }
}

fn tile(random: &mut Rng) -> Mesh {
    let square = Plane3d::new(Vec3::Z, Vec2::splat(TILE / 2.0)).mesh();
    square.subdivisions(random.u32(..3)).build()
}

fn color(random: &mut Rng) -> Color {
    Color::hsl(360.0 * random.f32(), 0.8, 0.5)
}

fn material(random: &mut Rng) -> StandardMaterial {
    color(random)
        .with_alpha(if random.f32() < 0.3 { 0.6 } else { 1.0 })
        .into()
}

/// It serves as heights, as a slide and as a cube map.
fn strip(random: &mut Rng) -> Image {
    let (side, tint) = (random.u32(2..6), color(random).to_linear());
    color_image(uvec2(side, 6 * side), |at| {
        tint.darker(0.1 * (at.element_sum() % 3) as f32)
    })
}

fn toggle(stage: &mut Stage, entity: Entity, is_on: bool, bundle: impl Bundle) {
    fn remove<B: Bundle>(stage: &mut Stage, entity: Entity, _: B) {
        stage.remove::<B>(entity);
    }
    if is_on {
        stage.insert(entity, bundle)
    } else {
        remove(stage, entity, bundle)
    }
}

/// Replaces an asset, or takes it away until it is next replaced.
fn reload<A: Asset>(stage: &mut Stage, handle: &Handle<A>, asset: A, is_dropped: bool) {
    let mut assets = stage.world_mut().resource_mut::<Assets<A>>();
    match is_dropped {
        true => _ = assets.remove(handle),
        false => assets.insert(handle, asset).unwrap(),
    }
}

impl Game {
    fn play(stage: &mut Stage, steps_per_frame: usize, has_effects: bool) -> Self {
        let mut random = Rng::with_seed(5);
        let mut game = Self {
            meshes: [(); 3].map(|()| stage.add(mesh(&mut random))),
            tiles: [(); 2].map(|()| stage.add(tile(&mut random))),
            materials: [(); 3].map(|()| stage.add::<StandardMaterial>(material(&mut random))),
            images: [(); 3].map(|()| stage.add(strip(&mut random))),
            smoke: stage.add(headless::textures::puffs(8)),
            nodes: [None; 16],
            second_camera: None,
            has_effects,
            random,
        };
        for step in 1..=STEPS {
            game.step(stage);
            stage.frames((step % steps_per_frame == 0).into());
        }
        game.finish(stage);
        game
    }

    fn step(&mut self, stage: &mut Stage) {
        let slot = self.random.usize(..self.nodes.len());
        let node = self.nodes[slot].filter(|&node| stage.world().get_entity(node).is_ok());
        match (self.random.u32(..100), node) {
            (0..2, _) => self.change_cameras(stage),
            (2..10, _) => self.change_assets(stage),
            (_, None) => {
                let node = stage.spawn(Visibility::default());
                self.nodes[slot] = Some(node);
                self.change_looks(stage, node);
            }
            (10..12, Some(node)) => _ = stage.world_mut().despawn(node),
            (12..20, Some(node)) => self.change_looks(stage, node),
            (20..25, Some(node)) => {
                let visibility = [Visibility::Inherited, Visibility::Hidden]
                    [usize::from(self.random.f32() < 0.15)];
                stage.insert(node, visibility);
            }
            (25..32, Some(node)) => {
                // A parent from an earlier slot makes no cycle.
                let parent = self.nodes[..slot]
                    .get(self.random.usize(..16))
                    .copied()
                    .flatten();
                let parent = parent.filter(|&parent| stage.world().get_entity(parent).is_ok());
                toggle(
                    stage,
                    node,
                    parent.is_some(),
                    ChildOf(parent.unwrap_or(node)),
                );
            }
            (_, Some(node)) => self.change_effect(stage, node),
        }
    }

    fn change_looks(&mut self, stage: &mut Stage, node: Entity) {
        let random = &mut self.random;
        let place = (vec3(random.f32(), random.f32(), random.f32()) - 0.5) * vec3(3.0, 2.0, 1.0);
        let (place, mesh) = match random.bool() {
            // Tiles stand in a short row, so that they meet their neighbours and lie on one another.
            true => (
                vec3(random.u32(..3) as f32 * TILE, -1.0, -1.0),
                &self.tiles[random.usize(..2)],
            ),
            false => (place, &self.meshes[random.usize(..3)]),
        };
        let material = &self.materials[random.usize(..3)];
        stage.insert(
            node,
            (
                Mesh3d(mesh.clone()),
                MeshMaterial3d(material.clone()),
                Transform::from_translation(place),
            ),
        );
    }

    fn change_effect(&mut self, stage: &mut Stage, node: Entity) {
        let random = &mut self.random;
        let (is_on, amount, color) = (
            random.f32() < 0.35 && self.has_effects,
            random.f32(),
            color(random),
        );
        let image = self.images[random.usize(..3)].clone();
        match random.u32(..15) {
            0 => toggle(
                stage,
                node,
                is_on,
                (FlatShaded { smoothness: amount }, Bump::new(image, 0.1)),
            ),
            1 => toggle(
                stage,
                node,
                is_on,
                ClassicShading {
                    specular: color,
                    ..ClassicShading::GOURAUD
                },
            ),
            2 => toggle(
                stage,
                node,
                is_on,
                CubeMapped {
                    map: Some(image),
                    reflection: amount,
                    ..default()
                },
            ),
            3 => toggle(stage, node, is_on, Tessellated::level(1.0 + 4.0 * amount)),
            4 => toggle(
                stage,
                node,
                is_on,
                (
                    Tessellated::pixel_error(0.1 + amount),
                    Displacement::new(image, 0.2 * amount),
                ),
            ),
            5 => toggle(stage, node, is_on, Outlined::new(color, 1.0 + 2.0 * amount)),
            6 => toggle(
                stage,
                node,
                is_on,
                <(OptOut<Outlined>, OptOut<Tessellated>)>::default(),
            ),
            7 if amount < 0.5 => toggle(stage, node, is_on, (NoInk, NoFog, NoPaint)),
            7 => {
                let color = InkColor::Fixed(color);
                toggle(stage, node, is_on, Inked { color, ..default() });
            }
            8 => toggle(
                stage,
                node,
                is_on,
                FogRegion {
                    tint: color,
                    ..default()
                },
            ),
            9 => toggle(
                stage,
                node,
                is_on,
                (
                    PointLight {
                        color,
                        intensity: 2e4,
                        ..default()
                    },
                    FogGlow(amount),
                ),
            ),
            10 => {
                let ramp = Some(image).filter(|_| amount < 0.5);
                toggle(stage, node, is_on, ToonShading { ramp, ..default() });
            }
            11 => {
                let detail = DetailDisplacement(Displacement::new(image, 0.05 * amount));
                toggle(stage, node, is_on, detail);
            }
            12 => {
                let smoke = FogTexture {
                    image: self.smoke.clone(),
                    ..default()
                };
                toggle(stage, node, is_on, smoke);
            }
            13 => {
                let paint = Projector {
                    finish: [PaintFinish::Lit, PaintFinish::Multiply][random.usize(..2)],
                    normal_map: Some(image.clone()).filter(|_| amount < 0.3),
                    range: 0.5 + 2.0 * amount,
                    // Paint of one order may overlap either way.
                    order: random.i32(..),
                    ..deep_paint(image, 1.0)
                };
                toggle(stage, node, is_on, paint);
            }
            _ => {
                let light = ProjectorMode::Light { lumens: 300.0 };
                toggle(
                    stage,
                    node,
                    is_on && amount < 0.4,
                    Projector {
                        mode: light,
                        shadows: amount < 0.1,
                        ..Projector::light(image)
                    },
                );
            }
        }
    }

    fn change_assets(&mut self, stage: &mut Stage) {
        let random = &mut self.random;
        let (index, is_dropped) = (random.usize(..3), random.f32() < 0.15);
        match random.u32(..4) {
            3 => reload(stage, &self.tiles[index % 2], tile(random), is_dropped),
            0 => reload(stage, &self.meshes[index], mesh(random), is_dropped),
            1 => reload(stage, &self.materials[index], material(random), is_dropped),
            _ => reload(stage, &self.images[index], strip(random), is_dropped),
        }
    }

    fn change_cameras(&mut self, stage: &mut Stage) {
        let effects = (FogLighting::HAZE, InkLines::default());
        if self.random.bool() {
            toggle(
                stage,
                stage.camera,
                self.random.bool() && self.has_effects,
                effects,
            );
        } else if let Some(camera) = self.second_camera.take() {
            stage.world_mut().despawn(camera);
        } else {
            let target = stage.app.target(uvec2(16, 16), TextureFormat::Rgba16Float);
            let camera = stage.spawn((
                plain_camera(&target),
                NormalPrepass,
                Transform::from_xyz(1.0, 0.0, 3.0),
            ));
            toggle(stage, camera, self.has_effects, effects);
            self.second_camera = Some(camera);
        }
    }

    /// Brings back what was dropped. Adaptive detail remembers where the camera has been, so it goes.
    fn finish(&mut self, stage: &mut Stage) {
        for index in 0..3 {
            reload(stage, &self.meshes[index], mesh(&mut self.random), false);
            reload(
                stage,
                &self.materials[index],
                material(&mut self.random),
                false,
            );
            reload(stage, &self.images[index], strip(&mut self.random), false);
        }
        for handle in &self.tiles {
            reload(stage, handle, tile(&mut self.random), false);
        }
        self.remove_copies(stage);
        let world = stage.world_mut();
        let mut tessellated =
            world.query_filtered::<Entity, Or<(With<Tessellated>, With<Displacement>)>>();
        for node in tessellated.iter(world).collect::<Vec<_>>() {
            stage.insert(node, Tessellated::level(3.0));
        }
        stage.on_camera((FogLighting::HAZE, InkLines::default()));
    }

    /// Of meshes that lie on one another, any may be drawn last. So only the first keeps its mesh.
    fn remove_copies(&self, stage: &mut Stage) {
        let mut taken: Vec<Vec3> = Vec::new();
        for node in self.nodes.into_iter().flatten() {
            let world = stage.world();
            let parent = |&node: &Entity| Some(world.get::<ChildOf>(node)?.parent());
            let steps = std::iter::successors(Some(node), parent)
                .map(|node| Some(world.get::<Transform>(node)?.translation));
            let Some(place) = steps.sum::<Option<Vec3>>() else {
                continue;
            };
            if taken.iter().any(|other| other.abs_diff_eq(place, 1e-3)) {
                stage.remove::<Mesh3d>(node);
            }
            taken.push(place);
        }
    }

    /// Returns the bytes that are then in use on the CPU and on the GPU, and the number of pipelines.
    fn clear(self, stage: &mut Stage) -> [i64; 3] {
        for entity in self.nodes.into_iter().chain([self.second_camera]).flatten() {
            _ = stage.world_mut().try_despawn(entity);
        }
        stage.remove::<(FogLighting, InkLines)>(stage.camera);
        drop(self);
        stage.settle().unwrap();
        stage.frames(10);
        let stats = ALLOCATOR.stats();
        [
            stats.bytes_allocated as i64 - stats.bytes_deallocated as i64,
            stage.gpu_bytes() as i64,
            stage
                .render_world()
                .resource::<PipelineCache>()
                .pipelines()
                .count() as i64,
        ]
    }
}

fn lit_stage() -> Stage {
    let mut stage = Stage::new(SIZE);
    stage.sun(vec3(-0.3, -0.5, -1.0), false);
    stage
}

#[test]
fn after_thousands_of_changes_the_picture_is_that_of_a_fresh_app_and_the_memory_is_back() {
    let mut fresh = lit_stage();
    let game = Game::play(&mut fresh, usize::MAX, true);
    let expected = fresh.shot();
    drop((game, fresh));
    assert!(
        count(&expected, |color| color.max_element() - color.min_element()
            > 0.2)
            > 300
    );

    // Bevy keeps its pipelines and the room in its buffers, so a game is measured from the one before.
    let mut stage = lit_stage();
    let used = [false, true, true, true, false].map(|has_effects| {
        let game = Game::play(&mut stage, 6, has_effects);
        assert_eq!(differing(&stage.shot(), &expected, 0.01) == 0, has_effects);
        game.clear(&mut stage)
    });
    let growth = |game: usize| std::array::from_fn(|at| used[game][at] - used[game - 1][at]);
    let ([on_cpu, on_gpu, pipelines], [bevys_own, ..]): ([_; 3], [_; 3]) = (growth(3), growth(4));
    println!("bytes on the CPU and the GPU, and pipelines: {used:?}");
    assert_eq!(
        (stage.status().output_bytes, stage.status().input_bytes),
        (0, 0)
    );
    // A frame that happens to catch another moment of the planner's work may need a new pipeline.
    assert!(
        on_cpu - bevys_own < (128 + 512 * pipelines) << 10 && on_gpu < 16 << 10,
        "{used:?}"
    );
}
