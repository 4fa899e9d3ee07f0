use bevy::prelude::*;
use bevy_shadecraft::prelude::*;

use super::*;

const SIZE: UVec2 = uvec2(320, 180);

fn white_stage(renderer: Renderer) -> Stage {
    let mut stage = Stage::using(SIZE, renderer);
    stage.insert_resource(ClearColor(Color::WHITE));
    stage.on_camera(InkLines::default());
    stage
}

fn is_ink(color: Vec3) -> bool {
    color.y < 0.9
}

fn has_ink_near(stage: &Stage, picture: &headless::Picture, position: Vec3) -> bool {
    picture.iter().any(|(at, color)| {
        is_ink(color.xyz()) && (at.as_vec2() + 0.5).distance(stage.pixel_of(position)) < 1.5
    })
}

#[test]
fn a_plane_has_no_ink_at_any_angle_and_a_distant_crate_has() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut stage = white_stage(Renderer::Forward);
        stage.on_camera(msaa);
        stage.object(
            Plane3d::default()
                .mesh()
                .size(2000.0, 2000.0)
                .subdivisions(20),
            unlit(Color::WHITE),
            (),
        );
        let mut random = fastrand::Rng::with_seed(4);
        for height in [0.2, 1.7, 1.7, 1.7, 5.0] {
            let turn = Quat::from_euler(
                EulerRot::YXZ,
                random.f32() * 6.0,
                -random.f32() * 0.4,
                random.f32() - 0.5,
            );
            stage.on_camera(Transform::from_xyz(0.0, height, 0.0).with_rotation(turn));
            assert_eq!(count(&stage.shot(), is_ink), 0, "from {height} m, {msaa:?}");
        }
        stage.look(vec3(0.0, 1.7, 0.0), vec3(0.0, 1.0, -100.0));
        stage.object(
            Cuboid::from_length(3.0),
            unlit(Color::WHITE),
            Transform::from_xyz(0.0, 1.5, -101.5),
        );
        let picture = stage.shot();
        assert!(
            [vec2(0.0, 3.0), vec2(-1.5, 1.0), vec2(1.5, 1.0)]
                .iter()
                .all(|at| has_ink_near(&stage, &picture, at.extend(-100.0)))
        );
    }
}

#[test]
fn a_step_is_inked_near_and_far() {
    let mut stage = white_stage(Renderer::Forward);
    stage.look(Vec3::ZERO, Vec3::NEG_Z);
    let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
    stage.object(
        Rectangle::from_length(4.0),
        unlit(Color::WHITE),
        (Transform::from_xyz(0.0, 0.0, -1.0), ChildOf(root)),
    );
    stage.object(
        Rectangle::from_length(0.4),
        unlit(Color::WHITE),
        (Transform::from_xyz(0.0, 0.0, -0.98), ChildOf(root)),
    );
    for scale in [0.2, 10.0, 900.0] {
        stage.insert(root, Transform::from_scale(Vec3::splat(scale)));
        let picture = stage.shot();
        assert!(
            (-9..10).all(|along| has_ink_near(
                &stage,
                &picture,
                vec3(0.2, 0.02 * along as f32, -0.98) * scale
            )),
            "at {scale} m"
        );
    }
}

#[test]
fn creases_are_inked_from_their_angle_on_and_a_ball_has_none() {
    let mut stage = white_stage(Renderer::Forward);
    // Sides that meet at 45 degrees.
    let prism = Cylinder::new(1.0, 2.0)
        .mesh()
        .resolution(8)
        .build()
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    stage.object(
        prism,
        unlit(Color::WHITE),
        Transform::from_xyz(-1.2, 0.0, 0.0),
    );
    stage.object(
        Sphere::new(1.0),
        unlit(Color::WHITE),
        Transform::from_xyz(1.2, 0.0, 0.0),
    );
    for (crease_angle, is_inked) in [(40.0, true), (50.0, false)] {
        stage.on_camera(InkLines {
            crease_angle,
            ..default()
        });
        let picture = stage.shot();
        assert!((-8..9).all(|along| has_ink_near(
            &stage,
            &picture,
            vec3(-1.2, 0.1 * along as f32, 1.0)
        ) == is_inked));
        assert!(picture.iter().all(|(at, color)| !is_ink(color.xyz())
            || at.as_vec2().distance(stage.pixel_of(vec3(1.25, 0.0, 0.0))) > 50.0));
    }
}

#[test]
fn each_kind_has_its_own_width_and_colour() {
    let mut stage = Stage::new(uvec2(128, 128));
    // From here, a metre is a pixel.
    stage.look(
        Vec3::Z * 64.0 / std::f32::consts::FRAC_PI_8.tan(),
        Vec3::ZERO,
    );
    stage.object(Rectangle::from_length(100.0), unlit(Color::BLACK), ());
    stage.object(
        Rectangle::from_length(40.0),
        unlit(LinearRgba::BLUE),
        Transform::from_xyz(0.0, 0.0, 0.01),
    );
    let line = |color: LinearRgba, width| InkLine {
        color: color.into(),
        width,
    };
    let ink = InkLines {
        silhouettes: line(LinearRgba::RED, 6.0),
        color_edges: line(LinearRgba::GREEN, 3.0),
        contacts: false,
        ..default()
    };
    for (thinning_distance, scale) in [(f32::INFINITY, 1.0), (30.0, 0.5)] {
        stage.on_camera(InkLines {
            thinning_distance,
            ..ink
        });
        let picture = stage.shot();
        let widths = (64..128).map(|x| picture.at(x, 64).xy()).sum::<Vec2>();
        assert!(widths.abs_diff_eq(vec2(6.0, 3.0) * scale, 0.25), "{widths}");
    }
}

#[test]
fn no_ink_exempts_a_subtree_in_both_renderers() {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let mut stage = white_stage(renderer);
        stage.look(vec3(0.0, 2.0, 4.0), Vec3::ZERO);
        stage.object(
            Cuboid::default(),
            unlit(Color::WHITE),
            Transform::from_xyz(-1.5, 0.0, 0.0),
        );
        let house = stage.shot();
        let lake = stage.spawn((Transform::from_xyz(1.5, 0.0, 0.0), Visibility::default()));
        stage.object(Cuboid::default(), unlit(Color::WHITE), ChildOf(lake));
        assert!(count(&house, is_ink) > 300 && differing(&stage.shot(), &house, 0.1) > 300);
        stage.insert(lake, NoInk);
        assert_eq!(differing(&stage.shot(), &house, 0.0), 0);
        stage.remove::<InkLines>(stage.camera);
        assert_eq!(count(&stage.shot(), is_ink), 0);
    }
}

#[test]
fn a_tessellated_saddle_has_no_specks_of_ink() {
    let net = std::array::from_fn(|at| {
        let (x, z) = ((at % 4) as f32 / 1.5 - 1.0, 1.0 - (at / 4) as f32 / 1.5);
        vec3(x, 0.9 * (x * x - z * z), z)
    });
    let mut stage = Stage::new(uvec2(256, 256));
    stage.on_camera((red_ink(), Msaa::Sample4));
    let patches = stage.add(Patches::bicubic(&[net]).unwrap());
    let material = stage.add::<StandardMaterial>(unlit(Color::BLACK));
    stage.spawn((PatchSurface(patches), MeshMaterial3d(material)));
    for step in 0..8 {
        let eye = Quat::from_rotation_y(step as f32) * vec3(0.0, 5.0, 2.0);
        stage.look(eye, Vec3::ZERO);
        let picture = stage.shot();
        let is_speck = |(at, color): &(UVec2, Vec4)| {
            at.as_vec2().distance(Vec2::splat(128.0)) < 28.0 && color.x > 0.01
        };
        assert!(redness(&picture) > 500.0);
        assert_eq!(picture.iter().filter(is_speck).count(), 0, "{step}");
    }
}

#[test]
fn default_ink_never_lightens() {
    let mut stage = Stage::new(SIZE);
    stage.look(vec3(1.0, 2.0, 3.0), Vec3::ZERO);
    stage.object(Cuboid::default(), unlit(LinearRgba::gray(0.001)), ());
    let bare = stage.shot();
    stage.on_camera(InkLines::default());
    let inked = stage.shot();
    assert!(
        inked
            .iter()
            .all(|(at, color)| color.xyz().cmple(bare.at(at.x, at.y).xyz()).all())
    );
    assert!(differing(&inked, &bare, 0.0005) > 100);
}
