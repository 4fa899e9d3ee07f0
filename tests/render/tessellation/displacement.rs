use bevy::{
    asset::RenderAssetUsages,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    math::DVec2,
    prelude::*,
};
use bevy_shadecraft::prelude::*;

use super::SMALL;
use crate::{geometry::*, stage::*};

fn plane(size: f32) -> Mesh {
    Plane3d::default().mesh().size(size, size).build()
}

/// Decoded as Bevy's loader does by default.
pub fn png(picture: impl Into<image::DynamicImage>) -> Image {
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture
        .into()
        .write_to(&mut bytes, image::ImageFormat::Png)
        .unwrap();
    let (formats, usage) = (CompressedImageFormats::NONE, RenderAssetUsages::default());
    Image::from_buffer(
        bytes.get_ref(),
        ImageType::Extension("png"),
        formats,
        true,
        ImageSampler::Default,
        usage,
    )
    .unwrap()
}

#[test]
fn every_format_gives_the_metres_that_its_author_meant() {
    let mut stage = Stage::new(SMALL);
    let half_float = image(
        uvec2(2, 2),
        bevy::render::render_resource::TextureFormat::R16Float,
        |_| half::f16::from_f32(0.75).to_ne_bytes().into(),
    );
    let maps = [
        (
            png(image::GrayImage::from_pixel(3, 5, image::Luma([51]))),
            0.2,
        ),
        (
            png(image::RgbImage::from_pixel(3, 5, image::Rgb([153; 3]))),
            0.6,
        ),
        (
            png(image::ImageBuffer::from_pixel(
                3,
                5,
                image::Luma([1000_u16]),
            )),
            1000.0 / 65535.0,
        ),
        (
            png(image::ImageBuffer::from_pixel(
                3,
                5,
                image::Rgb([40000_u16; 3]),
            )),
            40000.0 / 65535.0,
        ),
        (half_float, 0.75),
        (float_map(1, |_| -7.5), -7.5),
    ];
    for (map, value) in maps {
        let displacement = Displacement {
            mid_level: 0.25,
            ..Displacement::new(stage.add(map), 3.0)
        };
        let entity = stage.object(
            plane(1.0),
            matte(),
            (displacement, Transform::from_scale(vec3(5.0, -4.0, 1.0))),
        );
        assert!(
            positions(&stage.bake(entity))
                .iter()
                .all(|at| (at.y * 4.0 - (value - 0.25) * 3.0).abs() < 1e-5),
            "{value}"
        );
        stage.world_mut().despawn(entity);
    }
}

#[test]
fn positions_and_normals_match_the_formula_under_uneven_scale() {
    let mut stage = Stage::new(SMALL);
    let wave =
        |at: UVec2| 0.5 + 0.25 * (at.x as f32 * 0.06).sin() + 0.25 * (at.y as f32 * 0.04).cos();
    let map = stage.add(float_map(128, wave));
    let scale = vec3(3.0, 0.5, 2.0);
    let mesh = Plane3d::default().mesh().size(2.0, 2.0).subdivisions(3);
    let entity = stage.object(
        mesh,
        matte(),
        (
            Displacement::new(map, 2.0),
            Tessellated::level(32.0),
            Transform::from_scale(scale),
        ),
    );

    let mesh = stage.bake(entity);
    let height =
        |xz: DVec2| 2.0 * smooth_height(128, &wave, xz / scale.xz().as_dvec2() / 2.0 + 0.5);
    for (local, normal) in positions(&mesh)
        .into_iter()
        .zip(attribute::<Vec3>(&mesh, Mesh::ATTRIBUTE_NORMAL))
    {
        let at = (local * scale).as_dvec3();
        assert!((at.y - height(at.xz())).abs() < 1e-5);
        // The outermost texels are clamped, and their slope is continued from further in.
        let is_inside = local.xz().abs().max_element() < 0.97;
        let place = at.xz() * if is_inside { 1.0 } else { 0.97 };
        let per_metre = 64.0 / scale.xz().as_dvec2();
        let texel = place * per_metre + 63.5;
        let slope = DVec2::new(
            0.03 * (0.06 * texel.x).cos(),
            -0.02 * (0.04 * texel.y).sin(),
        ) * per_metre;
        let degrees = (normal / scale)
            .angle_between(vec3(-slope[0] as f32, 1.0, -slope[1] as f32))
            .to_degrees();
        assert!(
            degrees < if is_inside { 0.5 } else { 5.0 },
            "{degrees} degrees at {local}"
        );
    }
}

#[test]
fn a_level_map_grows_a_sphere_evenly_and_a_cube_squarely() {
    let mut stage = Stage::new(SMALL);
    let settings = (
        Displacement::new(stage.add(float_map(1, |_| 1.0)), 0.5),
        Tessellated::level(4.0),
    );
    let sphere = stage.object(
        Sphere::new(1.0).mesh().ico(3).unwrap(),
        matte(),
        settings.clone(),
    );
    let cube = stage.object(Cuboid::from_length(2.0), matte(), settings);
    assert!(
        positions(&stage.bake(sphere))
            .iter()
            .all(|at| (at.length() - 1.5).abs() < 2e-3)
    );
    assert!(
        positions(&stage.bake(cube))
            .iter()
            .all(|at| (at.abs().max_element() - 1.5).abs() < 1e-5)
    );
}

#[test]
fn a_mountain_stays_in_view_when_its_base_is_not() {
    let mut stage = Stage::new(uvec2(64, 64));
    stage.look(vec3(0.0, 18.0, 8.0), vec3(0.0, 18.0, 0.0));
    let map = stage.add(float_map(16, |at| {
        (-(at.as_vec2() - 7.5).length_squared() / 20.0).exp()
    }));
    let entity = stage.object(plane(4.0), unlit(Color::WHITE), ());
    stage.frames(2);
    let bounds = |stage: &Stage| {
        *stage
            .world()
            .get::<bevy::camera::primitives::Aabb>(entity)
            .unwrap()
    };
    let original = bounds(&stage);

    stage.insert(entity, Displacement::new(map, 20.0));
    assert!(count(&stage.shot(), |color| color.x > 0.5) > 100);
    stage.remove::<Displacement>(entity);
    assert_eq!(count(&stage.shot(), |color| color.x > 0.5), 0);
    assert_eq!(bounds(&stage), original);
}

#[test]
fn edits_to_the_map_show_and_a_missing_map_warns_once() {
    let mut stage = Stage::new(SMALL);
    let map = stage.add(float_map(2, |_| 1.0));
    let entity = stage.object(
        plane(1.0),
        matte(),
        (
            Name::new("edited_ground"),
            Displacement::new(map.clone(), 1.0),
        ),
    );
    assert_eq!(positions(&stage.bake(entity))[0].y, 1.0);
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .insert(&map, float_map(4, |_| 3.0))
        .unwrap();
    assert_eq!(positions(&stage.bake(entity))[0].y, 3.0);
    stage
        .world_mut()
        .resource_mut::<Assets<Image>>()
        .remove(&map);
    assert_eq!(positions(&stage.bake(entity))[0].y, 0.0);
    assert_eq!(headless::logged("edited_ground").len(), 1);
}
