//! Lines on a game's own shaders, and on blended models.

use bevy::{
    asset::uuid_handle,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{ExtendedMaterial, Lightmap, MaterialExtension, MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{
        AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError,
    },
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;
use headless::Picture;

use super::*;

const OWN: Handle<Shader> = uuid_handle!("0b7e1f52-6d0c-4c0e-8a43-5b1d2f6e9a01");
const VERTEX: Handle<Shader> = uuid_handle!("0b7e1f52-6d0c-4c0e-8a43-5b1d2f6e9a02");

/// Moves the mesh out of its bounds, passes a value of its own, and cuts a hole.
const OWN_SOURCE: &str = "
#import bevy_pbr::view_transformations::position_world_to_clip
struct Output { @builtin(position) position: vec4<f32>, @location(0) @interpolate(linear) local: vec2<f32> }
@vertex fn vertex(@location(0) position: vec3<f32>) -> Output {
    return Output(position_world_to_clip(position + vec3(1.0, 0.0, -0.5)), position.xy);
}
@fragment fn fragment(in: Output) -> @location(0) vec4<f32> {
    if length(in.local) < 0.3 { discard; }
    return vec4(0.0, 0.0, 1.0, 1.0);
}";

const VERTEX_SOURCE: &str = "
#import bevy_pbr::{forward_io::{Vertex, VertexOutput}, view_transformations::position_world_to_clip}
@vertex fn vertex(in: Vertex) -> VertexOutput {
    var out: VertexOutput;
    out.world_position = vec4(in.position + vec3(1.0, 0.0, -0.5), 1.0);
    out.position = position_world_to_clip(out.world_position.xyz);
    out.world_normal = in.normal;
    out.uv = in.uv;
    out.instance_index = in.instance_index;
    return out;
}";

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Own {}

impl Material for Own {
    fn vertex_shader() -> ShaderRef {
        OWN.into()
    }

    fn fragment_shader() -> ShaderRef {
        OWN.into()
    }
}

const FRAGMENT: Handle<Shader> = uuid_handle!("0b7e1f52-6d0c-4c0e-8a43-5b1d2f6e9a03");
const FRAGMENT_SOURCE: &str = "
#import bevy_pbr::forward_io::VertexOutput
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    if length(in.uv - 0.5) < 0.25 { discard; }
    return vec4(0.0, 0.0, 1.0, 1.0);
}";

/// It counts on having a fragment stage, as Bevy's examples do.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Holed {}

impl Material for Holed {
    fn fragment_shader() -> ShaderRef {
        FRAGMENT.into()
    }

    fn specialize(
        _: &MaterialPipeline,
        pipeline: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        assert!(pipeline.fragment.is_some());
        Ok(())
    }
}

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Moved {}

impl MaterialExtension for Moved {
    fn vertex_shader() -> ShaderRef {
        VERTEX.into()
    }
}

/// A square with a round hole, by alpha.
fn holed(stage: &mut Stage) -> StandardMaterial {
    let texel =
        |at: UVec2| LinearRgba::BLUE.with_alpha(f32::from((at.as_vec2() - 63.5).length() > 32.0));
    StandardMaterial {
        base_color_texture: Some(stage.add(color_image(UVec2::splat(128), texel))),
        alpha_mode: AlphaMode::Mask(0.5),
        ..unlit(Color::WHITE)
    }
}

fn assert_alike(picture: &Picture, reference: &Picture, what: impl std::fmt::Debug) {
    assert!(count(reference, |color| is_mostly(color, 0)) > 400);
    let wrong = differing(picture, reference, 0.5);
    assert!(wrong < 40, "{wrong} pixels differ: {what:?}");
}

#[test]
fn lines_follow_a_games_own_shaders_and_leave_their_material_whole() {
    for (lines, msaa) in Lines::with_each_msaa() {
        let mut stage = Stage::with(uvec2(160, 96), headless::plugins(), |app| {
            app.add_plugins(MaterialPlugin::<Own>::default());
            app.add_plugins(MaterialPlugin::<ExtendedMaterial<StandardMaterial, Moved>>::default());
            app.add_plugins(MaterialPlugin::<Holed>::default());
            let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
            shaders
                .insert(
                    &FRAGMENT,
                    Shader::from_wgsl(FRAGMENT_SOURCE, "fragment.wgsl"),
                )
                .unwrap();
            shaders
                .insert(&OWN, Shader::from_wgsl(OWN_SOURCE, "own.wgsl"))
                .unwrap();
            shaders
                .insert(&VERTEX, Shader::from_wgsl(VERTEX_SOURCE, "vertex.wgsl"))
                .unwrap();
        });
        stage.on_camera(msaa);
        let (square, base) = (Rectangle::from_length(1.2), holed(&mut stage));
        let entity = stage.object(square, base.clone(), Transform::from_xyz(1.0, 0.0, -0.5));
        lines.add(&mut stage, entity);
        let reference = stage.shot();

        stage.remove::<MeshMaterial3d<StandardMaterial>>(entity);
        let holed = stage.add::<Holed>(Holed {});
        stage.insert(entity, MeshMaterial3d(holed));
        assert_alike(&stage.shot(), &reference, (lines, msaa, "fragment"));
        stage.insert(entity, Transform::from_rotation(Quat::from_rotation_y(3.0)));
        assert_eq!(redness(&stage.shot()), 0.0, "its back is not drawn");

        stage.remove::<MeshMaterial3d<Holed>>(entity);
        let own = stage.add::<Own>(Own {});
        stage.insert(entity, (MeshMaterial3d(own), Transform::IDENTITY));
        assert_alike(&stage.shot(), &reference, (lines, msaa, "own"));

        stage.remove::<MeshMaterial3d<Own>>(entity);
        let extension = Moved {};
        let extended = stage.add::<ExtendedMaterial<_, _>>(ExtendedMaterial { base, extension });
        stage.insert(entity, MeshMaterial3d(extended));
        assert_alike(&stage.shot(), &reference, (lines, msaa, "extended"));
    }
}

#[test]
fn a_blended_model_has_ink_if_it_asks_and_a_fill_that_covers_it() {
    let mut stage = Stage::new(uvec2(128, 96));
    let turned = Transform::from_rotation(Quat::from_euler(EulerRot::XYZ, 0.4, 0.5, 0.0));
    let crate_ = stage.object(Cuboid::default(), unlit(LinearRgba::BLUE), turned);
    Lines::Ink.add(&mut stage, crate_);
    let opaque = stage.shot();
    let glass = stage.add::<StandardMaterial>(StandardMaterial {
        alpha_mode: AlphaMode::Blend,
        ..unlit(LinearRgba::BLUE.with_alpha(0.9))
    });
    stage.insert(crate_, MeshMaterial3d(glass));
    assert_eq!(redness(&stage.shot()), 0.0);
    stage.insert(crate_, Inked::default());
    assert_alike(&stage.shot(), &opaque, "inked");

    let fill = LinearRgba::GREEN.into();
    stage.insert(crate_, Outlined { fill, ..default() });
    assert_eq!(stage.shot().at(70, 54).xyz(), Vec3::Y);
}

#[test]
fn a_lightmap_or_a_lamp_on_a_mesh_changes_nothing_of_its_ink() {
    let mut stage = Stage::new(uvec2(128, 96));
    let mut mesh = Mesh::from(Cuboid::default());
    mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, vec![Vec2::ZERO; 24]);
    let crates = [-0.5, 0.5].map(|x| {
        stage.object(
            mesh.clone(),
            unlit(Color::BLACK),
            Transform::from_xyz(x, 0.0, 0.0),
        )
    });
    Lines::Ink.add(&mut stage, crates[0]);
    let plain = stage.shot();
    stage.remove::<InkLines>(stage.camera);
    let image = stage.add(color_image(UVec2::ONE, |_| LinearRgba::BLACK));
    for (entity, side) in crates.into_iter().zip([1.0, 0.3]) {
        let lightmap = Lightmap {
            image: image.clone(),
            uv_rect: Rect::new(0.1, 0.2, side, side),
            ..default()
        };
        stage.insert(entity, (lightmap, PointLight::default()));
        // Bevy takes no notice of a lightmap on a mesh that is otherwise unchanged.
        stage
            .world_mut()
            .get_mut::<Mesh3d>(entity)
            .unwrap()
            .set_changed();
    }
    // The camera has ids before it has ink.
    stage.object(
        Cuboid::default(),
        matte(),
        (Transform::from_xyz(0.0, 0.0, 9.0), Outlined::default()),
    );
    stage.shot();
    Lines::Ink.add(&mut stage, crates[0]);
    assert_eq!(differing(&stage.shot(), &plain, 0.0), 0);
}

/// A GPU may compile one vertex shader differently for two pipelines. Here the fragment shader plays that part.
#[test]
fn lines_allow_for_rounding_in_the_depth_of_a_games_own_shader() {
    let mut stage = Stage::with_own_material(uvec2(128, 96));
    let slanted = Transform::from_rotation(Quat::from_rotation_y(0.9));
    let square = stage.own_object(Rectangle::from_length(1.6), default(), slanted);
    Lines::Outline.add(&mut stage, square);
    // The last bits of the depth, and a vertex that is snapped to the next 256th of a pixel.
    let errors = [
        "0.0",
        "4e-7 * z",
        "-4e-7 * z",
        "fwidth(z) / 256.0",
        "-fwidth(z) / 256.0",
    ];
    let [reference, others @ ..] = errors.map(|error| {
        stage.set_own_shader(format!(
            "#import bevy_pbr::forward_io::VertexOutput
            struct Output {{ @location(0) color: vec4<f32>, @builtin(frag_depth) depth: f32 }}
            @fragment fn fragment(in: VertexOutput) -> Output {{
                let z = in.position.z;
                let output = Output(vec4(0.0, 0.0, 1.0, 1.0), z + {error});
                if length(in.uv - 0.5) < 0.25 {{ discard; }}
                return output;
            }}"
        ));
        stage.shot()
    });
    for (picture, error) in others.iter().zip(&errors[1..]) {
        assert_alike(picture, &reference, error);
    }
}
