mod classic;
mod combined;
mod cube;
mod derivatives;
mod flat;
mod games_materials;
mod lights;
mod relief;
mod surface_lines;
mod toon;
mod toon_in_a_game;

use bevy::{
    core_pipeline::prepass::{DepthPrepass, NormalPrepass},
    prelude::*,
};

use crate::stage::*;

/// Three suns in three colours make a surface's colour tell its normal.
pub fn light_by_normal(stage: &mut Stage) {
    for (axis, color) in [LinearRgba::RED, LinearRgba::GREEN, LinearRgba::BLUE]
        .into_iter()
        .enumerate()
    {
        let light = DirectionalLight {
            color: color.into(),
            illuminance: 3000.0,
            ..default()
        };
        stage.spawn((
            light,
            Transform::default().looking_to(-(Vec3::AXES[axis] + Vec3::Z), Vec3::ONE),
        ));
    }
}

/// Forward, forward with its normals from the prepass, and deferred.
pub fn every_path(size: UVec2) -> impl Iterator<Item = Stage> {
    every_unlit_path(size).map(|mut stage| {
        light_by_normal(&mut stage);
        stage
    })
}

pub fn every_unlit_path(size: UVec2) -> impl Iterator<Item = Stage> {
    [
        (Renderer::Forward, false),
        (Renderer::Forward, true),
        (Renderer::Deferred, false),
    ]
    .into_iter()
    .map(move |(renderer, has_prepass)| {
        let mut stage = Stage::using(size, renderer);
        if has_prepass {
            stage.on_camera((DepthPrepass, NormalPrepass));
        }
        stage
    })
}
