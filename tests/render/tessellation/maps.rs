//! How a height map is read and laid on a mesh: its encodings, triplanar projection, and masks.

use bevy::{
    math::{Affine2, DVec2},
    prelude::*,
    render::render_resource::TextureFormat,
};
use bevy_shadecraft::prelude::*;

use super::{
    SMALL, coarse_ball,
    displacement::png,
    ground::{bake_on, heights, server},
};
use crate::{geometry::*, stage::*};

fn plane(size: f32) -> Mesh {
    Plane3d::default().mesh().size(size, size).build()
}

fn waves(uv: Vec2) -> f32 {
    0.5 + 0.3 * (std::f32::consts::TAU * uv.x).sin()
        + 0.2 * (2.0 * std::f32::consts::TAU * uv.y).cos()
}

#[test]
fn a_mesa_has_no_moat_and_no_horns() {
    let mut stage = Stage::new(uvec2(160, 120));
    stage.look(vec3(0.0, 60.0, 80.0), Vec3::ZERO);
    let map = stage.add(float_map(16, |at| {
        20.0 * f32::from(at.as_vec2().distance(Vec2::splat(7.5)) < 4.0)
    }));
    let mesa = stage.object(plane(100.0), matte(), Displacement::new(map, 1.0));
    let drawn = positions(&stage.bake(mesa)).into_iter().map(|at| at.y);
    let places = (0..400)
        .map(|at| vec2(0.2 * at as f32 - 40.0, 3.0))
        .collect();
    let all = Vec::from_iter(
        drawn.chain(
            heights(stage.world_mut(), mesa, places)
                .into_iter()
                .flatten(),
        ),
    );
    assert_eq!(
        all.iter().fold((f32::MAX, f32::MIN), |(low, high), &at| (
            low.min(at),
            high.max(at)
        )),
        (0.0, 20.0)
    );
}

#[test]
fn surveys_give_their_metres_and_take_edits() {
    let mut stage = Stage::new(SMALL);
    let rgb = |bytes: [u8; 3]| png(image::RgbImage::from_pixel(3, 3, image::Rgb(bytes)));
    let signed = |sample: i16| {
        image(uvec2(3, 3), TextureFormat::R16Sint, move |_| {
            sample.to_ne_bytes().into()
        })
    };
    for (map, encoding, height, metres) in [
        (signed(-412), HeightEncoding::Plain, 32767.0, -412.0),
        (signed(i16::MIN), HeightEncoding::Plain, 32767.0, 0.0),
        (
            rgb([1, 150, 136]),
            HeightEncoding::TerrainRgb,
            1.0,
            -10_000.0 + 0.1 * (65536.0 + 150.0 * 256.0 + 136.0),
        ),
        (
            rgb([137, 219, 68]),
            HeightEncoding::Terrarium,
            1.0,
            137.0 * 256.0 + 219.0 + 68.0 / 256.0 - 32768.0,
        ),
    ] {
        let map = stage.add(map);
        let ground = stage.object(
            plane(10.0),
            matte(),
            Displacement {
                encoding,
                ..Displacement::new(map.clone(), height)
            },
        );
        for raised in [0.0, 7.0] {
            EditHeights::new(&map, IRect::new(0, 0, 2, 2), move |_, value| {
                value + raised / height
            })
            .apply(stage.world_mut());
            let drawn = positions(&stage.bake(ground))[0].y;
            assert!(
                (drawn - metres - raised).abs() < 0.01,
                "{drawn} for {metres} as {encoding:?}"
            );
        }
        stage.world_mut().despawn(ground);
    }

    let grey = stage.add(float_map(4, |_| 1.0));
    stage.object(
        plane(10.0),
        matte(),
        Displacement {
            encoding: HeightEncoding::Terrarium,
            ..Displacement::new(grey, 1.0)
        },
    );
    stage.settle().unwrap();
    assert_eq!(
        headless::logged("R32Float, and its `HeightEncoding` needs 8-bit red, green and blue")
            .len(),
        1
    );
}

#[test]
fn a_triplanar_map_needs_no_uvs_keeps_its_size_in_metres_and_is_lit_as_its_bake_is() {
    let mut stage = Stage::new(uvec2(160, 160));
    stage.sun(vec3(-0.5, -0.6, -1.0), false);
    stage.look(vec3(2.0, 2.0, 3.5), Vec3::ZERO);
    let map = stage.add(headless::textures::heights(128, waves));
    let bare = |mesh: Mesh| mesh.with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let (scale, relief) = (vec3(2.0, 1.0, 1.5), Displacement::triplanar(map, 0.04, 0.8));
    let cube = stage.object(
        bare(Cuboid::default().into()),
        matte(),
        (relief.clone(), Transform::from_scale(scale)),
    );
    let points = positions(&stage.bake(cube))
        .into_iter()
        .map(|at| at * scale);
    let on_top = Vec::from_iter(
        points.filter(|at| at.y > 0.4 && at.xz().abs().cmplt(vec2(0.9, 0.65)).all()),
    );
    assert!(
        on_top.len() > 50
            && on_top
                .iter()
                .all(|at| (at.y - 0.5 - 0.04 * waves(at.xz() / 0.8)).abs() < 1e-4)
    );
    let asked = heights(
        stage.world_mut(),
        cube,
        on_top.iter().map(|at| at.xz()).collect(),
    );
    assert!(
        asked
            .iter()
            .zip(&on_top)
            .all(|(height, at)| (height.unwrap() - at.y).abs() < 2e-4)
    );
    stage.world_mut().despawn(cube);

    for mesh in [Cuboid::from_length(1.6).into(), coarse_ball()] {
        let entity = stage.object(
            bare(mesh),
            matte(),
            (relief.clone(), Tessellated::pixel_error(0.2)),
        );
        let (shaded, baked) = (stage.shot(), stage.bake(entity));
        assert_eq!(open_edges(&triangles(&baked)).len(), 0);
        stage.insert(
            entity,
            Displacement {
                height: 0.0,
                ..relief.clone()
            },
        );
        let plain = stage.shot();
        stage.world_mut().despawn(entity);
        let entity = stage.object(baked, matte(), ());
        let baked = stage.shot();
        let (wrong, bumps) = (
            differing(&shaded, &baked, 0.06),
            differing(&plain, &baked, 0.06),
        );
        assert!(wrong * 4 < bumps, "{wrong} of {bumps}");
        stage.world_mut().despawn(entity);
    }
}

#[test]
fn a_mask_keeps_the_detail_or_both_maps_off_a_road_in_shape_and_in_light() {
    let mut stage = Stage::new(uvec2(160, 160));
    stage.sun(vec3(-1.0, -0.6, -0.3), false);
    stage.look(Vec3::Y * 5.0, Vec3::ZERO);
    let road = |at: UVec2| ((at.x as f32 - 15.5).abs() / 2.0 - 2.0).clamp(0.0, 1.0);
    let [level, stones, mask] = [
        float_map(4, |_| 1.0),
        headless::textures::heights(128, waves),
        float_map(32, road),
    ]
    .map(|image| stage.add::<Image>(image));
    let detail = DetailDisplacement(Displacement {
        uv_transform: Affine2::from_scale(Vec2::splat(4.0)),
        ..Displacement::new(stones, 0.1)
    });
    let ground = stage.object(plane(4.0), matte(), (Displacement::new(level, 0.2), detail));
    let unmasked = stage.shot();
    for weakens_both in [true, false] {
        stage.insert(
            ground,
            DisplacementMask {
                weakens_both,
                ..DisplacementMask::new(mask.clone())
            },
        );
        let truth = |xz: Vec2| {
            let share = smooth_height(32, &road, xz.as_dvec2() / 4.0 + DVec2::splat(0.5)) as f32;
            0.2 * if weakens_both { share } else { 1.0 } + 0.1 * share * waves(xz + 2.0)
        };
        let mesh = stage.bake(ground);
        assert!(
            positions(&mesh)
                .iter()
                .all(|at| (at.y - truth(at.xz())).abs() < 1e-4)
        );
        let error =
            super::adaptive::terrain_error(&stage, &mesh, |at| truth(at.xz().as_vec2()).into());
        assert!(error <= 1.0, "{error} px");
        let asked = heights(stage.world_mut(), ground, vec![vec2(0.6, 0.3)])[0].unwrap();
        assert!((asked - truth(vec2(0.6, 0.3))).abs() < 2e-4);
    }
    let masked = stage.shot();
    let spread = |picture: &headless::Picture, x: u32| {
        let column = (20..140).map(|y| picture.at(x, y).x);
        column.clone().fold(0.0, f32::max) - column.fold(f32::MAX, f32::min)
    };
    assert!(
        spread(&masked, 80) < 0.01 && spread(&unmasked, 80) > 0.05,
        "{}",
        spread(&masked, 80)
    );
    assert!((spread(&masked, 30) - spread(&unmasked, 30)).abs() < 0.01);

    EditHeights::new(&mask, IRect::new(0, 0, 31, 31), |_, _| 1.0).apply(stage.world_mut());
    assert!(differing(&stage.shot(), &unmasked, 0.02) < 20);
}

#[test]
fn the_manuals_collider_has_its_parents_detail_and_is_within_what_was_asked() {
    let mut app = server();
    let world = app.world_mut();
    let stones = world.add_asset::<Image>(headless::textures::heights(64, waves));
    let stones = DetailDisplacement(Displacement {
        uv_transform: Affine2::from_scale(Vec2::splat(10.0)),
        ..Displacement::new(stones, 0.6)
    });
    let terrain = world.spawn((Transform::IDENTITY, stones)).id();
    let chunk = (
        Mesh3d(world.add_asset(plane(50.0))),
        Displacement::new(world.add_asset(float_map(32, hills)), 8.0),
        ChildOf(terrain),
    );
    let drawn = world.spawn(chunk.clone()).id();
    let coarse = Tessellated {
        detail: Detail::Distance(0.1),
        ..default()
    };
    let middles = Vec::from_iter(
        triangles(&bake_on(&mut app, (chunk, coarse)))
            .iter()
            .map(|[a, b, c]| (a + b + c) / 3.0),
    );
    let asked = heights(
        app.world_mut(),
        drawn,
        middles.iter().map(|at| at.xz()).collect(),
    );
    let worst = asked
        .iter()
        .zip(&middles)
        .map(|(height, at)| (height.unwrap() - at.y).abs())
        .fold(0.0, f32::max);
    assert!((0.02..=0.1).contains(&worst), "{worst}");
}
