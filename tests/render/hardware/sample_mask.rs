//! naga declares `sample_mask` in a way that Vulkan does not allow, so a driver may ignore it.

use bevy::{prelude::*, shader::Source};
use bevy_shadecraft::prelude::*;

use crate::stage::*;

const MASK: &str = "@builtin(sample_mask)";

/// Sends the mask of each of our shaders to a colour target that is not there.
fn ignore_sample_masks(stage: &mut Stage) {
    let mut shaders = stage.world_mut().resource_mut::<Assets<Shader>>();
    let is_masked = |shader: &Shader| {
        shader.path.contains("bevy_shadecraft") && shader.source.as_str().contains(MASK)
    };
    let masked = shaders.iter().filter(|(_, shader)| is_masked(shader));
    let masked: Vec<_> = masked.map(|(id, _)| id).collect();
    assert!(!masked.is_empty());
    for id in masked {
        let mut shader = shaders.get_mut(id).unwrap();
        shader.source = Source::Wgsl(shader.source.as_str().replace(MASK, "@location(1)").into());
    }
}

#[test]
fn a_driver_that_ignores_the_sample_mask_spoils_only_edges() {
    let size = uvec2(96, 64);
    let mut stage = Stage::new(size);
    let turned = Transform::from_rotation(Quat::from_rotation_z(0.4));
    let wall = Transform::from_xyz(0.0, 0.0, -20.0);
    stage.object(Rectangle::from_length(60.0), unlit(LinearRgba::GREEN), wall);
    let model = stage.object(Rectangle::from_length(1.5), unlit(LinearRgba::BLUE), turned);
    stage.on_camera(Msaa::Sample4);
    let plain = stage.shot();
    // Under a blended mesh, lines write their depth too.
    stage.object(
        Rectangle::from_length(60.0),
        unlit(Color::WHITE.with_alpha(0.1)),
        wall.with_translation(Vec3::NEG_Z),
    );
    stage.insert(model, Outlined::new(LinearRgba::RED, 6.0));
    stage.insert_resource(GlobalAmbientLight::default());
    stage.on_camera((FogLighting::THICK, InkLines::default()));
    let masked = stage.shot();

    ignore_sample_masks(&mut stage);
    let unmasked = stage.shot();
    assert!(differing(&unmasked, &masked, 0.02) > 0);
    // The pixels next to an edge of the right picture may be wrong.
    let is_edge = |at: UVec2| {
        let round = (0..9).map(|step| (at + uvec2(step % 3, step / 3)).clamp(UVec2::ONE, size) - 1);
        let mut round = round.map(|at| [&plain, &masked].map(|picture| picture.at(at.x, at.y)));
        let here = [&plain, &masked].map(|picture| picture.at(at.x, at.y));
        round.any(|there| (0..2).any(|side| !there[side].abs_diff_eq(here[side], 0.05)))
    };
    let inner: Vec<_> = unmasked.iter().filter(|&(at, _)| !is_edge(at)).collect();
    assert!(inner.len() > 4000);
    for (at, color) in inner {
        assert!(
            color.abs_diff_eq(masked.at(at.x, at.y), 0.01),
            "{color} at {at}"
        );
    }
}
