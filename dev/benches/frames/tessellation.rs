//! A million triangles, generated anew in every frame.

use bevy::{diagnostic::FrameCount, prelude::*};
use bevy_shadecraft::prelude::*;
use headless::{
    Headless,
    bench::{Clock, Report, SIZE, Scene},
};

use crate::with_plugin;

/// It cuts each of 100 times 80 triangles into 121.
const LEVEL: f32 = 9.0;
const TRIANGLES: f64 = 100.0 * 80.0 * 121.0;
const ROUNDS: usize = 5;

#[derive(Resource, Default)]
struct Generated {
    triangles: u64,
    frames: u32,
}

/// No ball is like another, or like one of the last frame, so that no triangles are shared.
fn strength(ball: Entity, frame: u32) -> f32 {
    1.0 - 1e-4 * ball.index_u32() as f32 - 1e-6 * (frame % 64) as f32
}

fn balls(size: UVec2, msaa: Msaa) -> (Scene, Vec<Entity>) {
    let mut scene = with_plugin(size);
    scene.on_camera(msaa);
    // Shadows would draw the triangles five times, and so hide the cost of making them.
    scene.world_mut().spawn(DirectionalLight::default());
    let balls = scene.add_objects(
        100,
        Sphere::new(1.0)
            .mesh()
            .ico(1)
            .expect("one subdivision fits"),
    );
    for &ball in &balls {
        scene.world_mut().entity_mut(ball).insert(Tessellated {
            strength: strength(ball, 0),
            ..Tessellated::level(LEVEL)
        });
    }
    (scene.ready("tess_regenerate"), balls)
}

fn animate(scene: &mut Scene) {
    let change = |mut balls: Query<(Entity, &mut Tessellated)>,
                  frame: Res<FrameCount>,
                  status: Res<TessellationStatus>,
                  mut generated: ResMut<Generated>| {
        balls
            .iter_mut()
            .for_each(|(ball, mut tessellated)| tessellated.strength = strength(ball, frame.0));
        generated.triangles += status.generated_triangles;
        generated.frames += 1;
    };
    scene
        .init_resource::<Generated>()
        .add_systems(Update, change);
    (0..6).for_each(|_| _ = Clock::Process.time(scene, Headless::frame_without_drawing));
    scene.insert_resource(Generated::default());
}

fn generated_per_frame(scene: &Scene) -> f64 {
    let generated = scene.world().resource::<Generated>();
    let per_frame = generated.triangles as f64 / f64::from(generated.frames);
    assert!(
        per_frame > 0.9 * TRIANGLES,
        "{per_frame} triangles were made in each frame"
    );
    per_frame
}

pub fn regenerate(report: &mut Report) {
    report.with_each_msaa(against_static_meshes);
    generation_alone(report);
}

fn against_static_meshes(report: &mut Report, msaa: Msaa) {
    let (mut baked, entities) = balls(SIZE, msaa);
    baked.add_observer(
        |baked: On<TessellationBaked>, mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>| {
            let mesh = meshes.add(baked.mesh.clone().expect("the ball is tessellated"));
            commands
                .entity(baked.entity)
                .insert(Mesh3d(mesh))
                .remove::<Tessellated>();
        },
    );
    baked.wait_while(|world| world.resource::<TessellationStatus>().triangles > 0);
    entities
        .into_iter()
        .for_each(|ball| _ = baked.world_mut().entity_mut(ball).insert(BakeTessellation));
    let mut baked = baked.ready("tess_static");

    let (mut ours, _) = balls(SIZE, msaa);
    let status = *ours.world().resource::<TessellationStatus>();
    ours.assert_unlike(&baked, 0.0..=1e-3);
    animate(&mut ours);
    let [times, baseline] = report.interleave(ROUNDS, [&mut ours, &mut baked]);
    let details = [
        ("generated_per_frame", generated_per_frame(&ours)),
        ("output_mb", status.output_bytes as f64 / 1e6),
        ("control_mb", status.input_bytes as f64 / 1e6),
    ];
    report.add("tess_regenerate", &times, &baseline, &details);
}

/// The same with nothing to draw.
fn generation_alone(report: &mut Report) {
    let [mut moving, mut still] = [(); 2].map(|()| {
        let (mut scene, _) = balls(UVec2::splat(8), Msaa::Off);
        let camera = scene.camera;
        scene
            .world_mut()
            .get_mut::<Camera>(camera)
            .expect("it is a camera")
            .is_active = false;
        scene.ready("tess_generate")
    });
    animate(&mut moving);
    let [times, baseline] = report.interleave(ROUNDS, [&mut moving, &mut still]);
    let millions_per_second =
        generated_per_frame(&moving) / times.added_to(&baseline).median() / 1e3;
    report.add(
        "tess_generate",
        &times,
        &baseline,
        &[("million_triangles_per_second", millions_per_second)],
    );
}
