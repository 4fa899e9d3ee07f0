use bevy::{
    asset::RenderAssetUsages,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
    tasks::block_on,
};
use fastrand::Rng;

use super::*;
use crate::tessellation::{
    Tessellated,
    control::Source,
    height::{HeightSource, Relief},
    slices::count_slices,
};

const LIMITS: Limits = Limits {
    triangles: 4_000_000,
    input_bytes: 128 << 20,
    output_bytes: 100 << 20,
};

fn tile(cuts: u32) -> Arc<Source> {
    let mesh = Plane3d::default().mesh().subdivisions(cuts);
    Arc::new(Source::from_mesh(mesh.build()))
}

fn instance(source: &Arc<Source>, x: f32, settings: Tessellated) -> MeshInstance {
    MeshInstance {
        asset: AssetId::<Mesh>::default().untyped(),
        source: source.clone(),
        settings,
        relief: None,
        transform: Affine3A::from_translation(Vec3::X * x),
        scale: Vec3::ONE,
        is_posed: false,
        posed_bounds: None,
        layers: default(),
    }
}

fn round(
    changes: impl IntoIterator<Item = (u32, Option<MeshInstance>)>,
    limits: Limits,
) -> PlanningJob {
    let change = |(index, instance): (u32, Option<MeshInstance>)| {
        let instance = instance.map(|instance| Instance::Mesh(Box::new(instance)));
        (Entity::from_raw_u32(index).unwrap(), instance)
    };
    let viewer = Viewer {
        position: Vec3::Y * 0.3,
        pixel_size: 1e-3,
        near: Some(0.1),
        layers: default(),
    };
    PlanningJob {
        changes: changes.into_iter().map(change).collect(),
        withdrawn: default(),
        viewers: vec![viewer],
        limits,
    }
}

/// Each entity's plan, as the GPU gets it.
fn plans(planner: &Planner) -> EntityHashMap<Vec<u32>> {
    let plan = |(&entity, entry): (&Entity, &Entry)| {
        let surface = entry.surface.clone().unwrap().unwrap();
        (entity, surface.plan.gpu_parts().concat())
    };
    planner.entries.iter().map(plan).collect()
}

#[test]
fn after_any_changes_to_touching_and_coincident_tiles_the_plans_are_those_of_a_fresh_planner() {
    let mut random = Rng::with_seed(1);
    let sources = [tile(0), tile(0), tile(1)];
    let mut scene: [Option<MeshInstance>; 8] = default();
    let mut planner = Planner::default();
    for step in 0..600 {
        let mut changes = Vec::new();
        for _ in 0..random.usize(1..4) {
            let (index, x) = (random.u32(..8), random.u32(..3) as f32);
            let settings = Tessellated::level(random.u32(1..6) as f32);
            let source = match &scene[index as usize] {
                Some(old) if random.bool() => &old.source,
                _ => &sources[random.usize(..3)],
            };
            scene[index as usize] = (random.u32(..4) > 0).then(|| instance(source, x, settings));
            changes.push((index, scene[index as usize].clone()));
        }
        let is_moving = block_on(planner.run(round(changes, LIMITS))).wants_another_round;
        // What moves is linked anew only once it rests.
        if is_moving && random.bool() {
            continue;
        }
        block_on(planner.run(round([], LIMITS)));

        let mut fresh = Planner::default();
        block_on(fresh.run(round((0..).zip(scene.clone()), LIMITS)));
        assert!(plans(&planner) == plans(&fresh), "step {step}");
    }
}

#[test]
fn all_morph_targets_together_stay_within_the_device() {
    let mut mesh = Plane3d::default().mesh().build();
    mesh.set_morph_targets(vec![default(); 50 * mesh.count_vertices()]);
    let instances = (0..20).map(|index| {
        let source = Arc::new(Source::from_mesh(mesh.clone()));
        let x = 3.0 * index as f32;
        (index, Some(instance(&source, x, Tessellated::level(64.0))))
    });
    let outcome = block_on(Planner::default().run(round(instances, LIMITS)));
    let surfaces = outcome.surfaces.iter().flat_map(|(_, surface)| surface);
    let bytes: Vec<u64> = surfaces
        .map(|surface| surface.added_morph_bytes())
        .collect();
    let total: u64 = bytes.iter().sum();
    assert_eq!(bytes.len(), 20);
    assert!(
        (LIMITS.output_bytes / 2..=LIMITS.output_bytes).contains(&total),
        "{total}"
    );
}

#[test]
fn planning_in_slices_gives_the_same_plans_and_more_work_takes_more_slices() {
    let terrain = |cuts: u32, side: u32| {
        let mut random = Rng::with_seed(1);
        let size = Extent3d {
            width: side,
            height: side,
            ..default()
        };
        let texels = (0..side * side).map(|_| random.u8(..)).collect();
        let (format, usages) = (TextureFormat::R8Unorm, RenderAssetUsages::all());
        let image = Image::new(size, TextureDimension::D2, texels, format, usages);
        let relief = Relief {
            source: Arc::new(HeightSource::new(&image, u64::MAX).unwrap()),
            height: 0.01,
            mid_level: 0.0,
            uv_transform: default(),
        };
        let instance = MeshInstance {
            relief: Some(relief),
            ..instance(&tile(cuts), 0.0, default())
        };
        round([(0, Some(instance))], LIMITS)
    };
    let [small, large_mesh, large_map] = [(15, 32), (63, 32), (15, 256)].map(|(cuts, side)| {
        let (mut whole, mut sliced) = (Planner::default(), Planner::default());
        block_on(whole.run(terrain(cuts, side)));
        let (_, slices) = count_slices(sliced.run(terrain(cuts, side)));
        assert!(plans(&whole) == plans(&sliced));
        slices
    });
    assert!(
        large_mesh > 8 * small && large_map > 4 * small,
        "{small}, {large_mesh}, {large_map}"
    );
}
