//! Waves from the scene's own tessellation stages, which mirror the sky.

use bevy::{light::NotShadowCaster, prelude::*, render::renderer::RenderDevice};
use bevy_shadecraft::prelude::*;

use super::land::{LAKE_MIDDLE, LAKE_RADII};

const CELLS: i32 = 12;

pub fn water(mut commands: Commands, assets: Res<AssetServer>, device: Res<RenderDevice>) {
    let cells = (0..CELLS * CELLS).map(|index| ivec2(index % CELLS, index / CELLS));
    let corners = cells.flat_map(|cell| {
        [IVec2::Y, IVec2::ONE, IVec2::ZERO, IVec2::X].map(|corner| {
            let at = LAKE_MIDDLE
                + (LAKE_RADII + 3.0) * (2.0 * (cell + corner).as_vec2() / CELLS as f32 - 1.0);
            vec4(at.x, 0.0, at.y, 1.0)
        })
    });
    let patches = Patches::new(4, corners.collect()).expect("each has four points");
    let pattern = Pattern {
        domain: Domain::Quads,
        spacing: Spacing::FractionalEven,
        ..default()
    };
    let mut waves = PatchShader {
        shader: assets.load("shaders/ocean.wgsl"),
        pattern,
        reach: Some(0.5),
        ..default()
    };
    // The steepness, the longest wave in metres, and the pixels for each segment.
    waves.parameters[0] = vec4(0.022, 3.5, 5.0, 0.0);
    let mut lake = commands.spawn((
        (Name::new("Lake"), NotShadowCaster, NoInk),
        MeshMaterial3d(assets.add(StandardMaterial {
            perceptual_roughness: 0.22,
            reflectance: 0.25,
            ..default()
        })),
        (
            CubeMapped {
                reflection: 0.08,
                fresnel: 0.7,
                ..default()
            },
            SpecularSmoothing::default(),
        ),
    ));
    if super::has_compute(&device) {
        lake.insert((PatchSurface(assets.add(patches)), waves));
    } else {
        let calm = Mesh::from(Plane3d::new(Vec3::Y, LAKE_RADII + 3.0));
        lake.insert(Mesh3d(
            assets.add(calm.translated_by(LAKE_MIDDLE.extend(0.0).xzy())),
        ));
    }
}
