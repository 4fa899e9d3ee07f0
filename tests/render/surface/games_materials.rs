//! A game's own materials get what a `StandardMaterial` gets.

use std::hash::Hash;

use bevy::{
    asset::uuid_handle,
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{ExtendedMaterial, MaterialExtension, MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::*,
    shader::ShaderRef,
};
use bevy_shadecraft::prelude::*;

use super::light_by_normal;
use crate::stage::*;

const COLOR: LinearRgba = LinearRgba::rgb(0.8, 0.4, 0.2);
const EXTENDED_SHADER: Handle<Shader> = uuid_handle!("a7c1e9d2-3b4f-4e60-8f15-9d2c6b7a0e31");
const PLAIN_SHADER: Handle<Shader> = uuid_handle!("5e2b8f40-71c9-4d3a-b6e8-0f4a9c1d2b73");

/// `surface` is declared by `body`.
fn shader(declarations: &str, body: &str) -> Shader {
    let source = format!(
        "#import bevy_pbr::{{pbr_fragment, pbr_functions, pbr_types}}
        #import bevy_shadecraft::material
        #ifdef PREPASS_PIPELINE
        #import bevy_pbr::prepass_io::{{FragmentOutput, VertexOutput}}
        #else
        #import bevy_pbr::forward_io::{{FragmentOutput, VertexOutput}}
        #endif
        {declarations}
        @fragment fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {{
            {body}
        #ifdef PREPASS_PIPELINE
            return material::deferred_output(in, is_front, &surface);
        #else
            let lit = material::apply_lighting(in, is_front, &surface);
            return FragmentOutput(pbr_functions::main_pass_post_lighting_processing(surface, lit));
        #endif
        }}"
    );
    Shader::from_wgsl(source, format!("own_{}.wgsl", body.len()))
}

#[derive(ShaderType, Clone)]
struct Tint {
    color: Vec4,
}

/// It has the binding numbers of Bevy's example.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
#[data(50, Tint, binding_array(101))]
#[bindless(index_table(range(50..51), binding(100)))]
struct Bindless {}

impl From<&Bindless> for Tint {
    fn from(_: &Bindless) -> Self {
        Self {
            color: COLOR.to_vec4(),
        }
    }
}

impl MaterialExtension for Bindless {
    fn fragment_shader() -> ShaderRef {
        EXTENDED_SHADER.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        EXTENDED_SHADER.into()
    }
}

const BINDLESS_TINT: &str = "
    #ifdef BINDLESS
    @group(#{MATERIAL_BIND_GROUP}) @binding(100) var<storage> tint_indices: array<u32>;
    @group(#{MATERIAL_BIND_GROUP}) @binding(101) var<storage> tints: array<vec4<f32>>;
    fn tint(instance: u32) -> vec4<f32> {
        return tints[tint_indices[bevy_pbr::mesh_bindings::mesh[instance].material_and_lightmap_bind_group_slot & 0xffffu]];
    }
    #else
    @group(#{MATERIAL_BIND_GROUP}) @binding(50) var<uniform> own_tint: vec4<f32>;
    fn tint(instance: u32) -> vec4<f32> { return own_tint; }
    #endif";

/// It keeps Bevy's fragment shader, and is not bindless.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Untouched {
    #[uniform(100)]
    unused: Vec4,
}

impl MaterialExtension for Untouched {}

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Plain {
    #[uniform(0)]
    color: LinearRgba,
    alpha_mode: AlphaMode,
}

impl Material for Plain {
    fn fragment_shader() -> ShaderRef {
        PLAIN_SHADER.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        PLAIN_SHADER.into()
    }

    fn opaque_render_method(&self) -> OpaqueRendererMethod {
        OpaqueRendererMethod::Auto
    }

    fn alpha_mode(&self) -> AlphaMode {
        self.alpha_mode
    }

    /// Unless a material asks for it, Bevy culls nothing in the G-buffer pass.
    fn specialize(
        _: &MaterialPipeline,
        pipeline: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        pipeline.primitive.cull_mode = Some(Face::Back);
        Ok(())
    }
}

const PLAIN_SURFACE: &str = "
    var surface = pbr_fragment::pbr_input_from_vertex_output(in, is_front, false);
    surface.material.base_color = color;";

fn standard(color: LinearRgba, alpha_mode: AlphaMode) -> StandardMaterial {
    StandardMaterial {
        base_color: color.into(),
        alpha_mode,
        ..default()
    }
}

type Surfaces = (
    FlatShaded,
    Bump,
    SpecularSmoothing,
    SurfaceLines,
    BackFace,
    CubeMapped,
    ClassicShading,
    ToonShading,
);

fn assert_like_a_standard_material<M: Material<Data: Eq + Hash + Copy>>(
    own: impl Fn(AlphaMode) -> M,
) {
    for renderer in [Renderer::Forward, Renderer::Deferred] {
        let plugins = (
            MaterialPlugin::<M>::default(),
            ShadedMaterialPlugin::<M>::default(),
        );
        let mut stage = Stage::with(uvec2(48, 48), headless::plugins(), |app| {
            _ = app.add_plugins(plugins)
        })
        .rendered(renderer);
        let tinted = "var surface = pbr_fragment::pbr_input_from_standard_material(in, is_front);
            surface.material.base_color *= tint(in.instance_index);";
        let color = "@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> color: vec4<f32>;";
        let mut shaders = stage.world_mut().resource_mut::<Assets<Shader>>();
        shaders
            .insert(&EXTENDED_SHADER, shader(BINDLESS_TINT, tinted))
            .unwrap();
        shaders
            .insert(&PLAIN_SHADER, shader(color, PLAIN_SURFACE))
            .unwrap();
        light_by_normal(&mut stage);

        let root = stage.spawn((Transform::IDENTITY, Visibility::default()));
        let parts = [
            Sphere::new(0.9).mesh().uv(8, 6),
            Mesh::from(Rectangle::from_length(3.0)).rotated_by(Quat::from_rotation_y(3.0)),
        ];
        let parts = parts.map(|mesh| {
            let mesh = Mesh3d(stage.add(mesh));
            stage.spawn((mesh, ChildOf(root)))
        });
        let mut before = stage.shot();
        let mut compare = |stage: &mut Stage, case: &str, alpha_mode| {
            let materials = (
                MeshMaterial3d(stage.add::<StandardMaterial>(standard(COLOR, alpha_mode))),
                MeshMaterial3d(stage.add::<M>(own(alpha_mode))),
            );
            for part in parts {
                stage.remove::<MeshMaterial3d<M>>(part);
                stage.insert(part, materials.0.clone());
            }
            let expected = stage.shot();
            for part in parts {
                stage.remove::<MeshMaterial3d<StandardMaterial>>(part);
                stage.insert(part, materials.1.clone());
            }
            assert!(
                differing(&expected, &before, 0.02) > 200,
                "{case} does not show, {renderer:?}"
            );
            assert_eq!(
                differing(&stage.shot(), &expected, 0.01),
                0,
                "{case}, {renderer:?}"
            );
            before = expected;
        };
        compare(&mut stage, "nothing", AlphaMode::Opaque);

        let map = stage.add(float_map(8, |at| (at.x % 2) as f32));
        let sky = stage.add(color_image(uvec2(2, 12), |at| {
            LinearRgba::gray(at.y as f32 / 12.0)
        }));
        let back = BackFace {
            color: Some(LinearRgba::BLUE.into()),
        };
        let gloss = CubeMapped {
            map: Some(sky),
            ..CubeMapped::GLOSS
        };
        stage.insert(
            root,
            (
                FlatShaded,
                Bump::new(map, 0.1),
                SpecularSmoothing::default(),
                SurfaceLines::default(),
                back,
                gloss,
            ),
        );
        stage.spawn((
            deep_paint(default(), 0.6),
            Transform::from_xyz(0.3, 0.0, 2.0),
        ));
        stage.spawn((Projector::default(), Transform::from_xyz(-0.4, 0.0, 3.0)));
        compare(
            &mut stage,
            "surface components and projectors",
            AlphaMode::Opaque,
        );

        stage.remove::<Surfaces>(root);
        match renderer {
            Renderer::Forward => stage.insert(root, ClassicShading::PHONG),
            Renderer::Deferred => stage.insert(root, ToonShading::default()),
        }
        compare(&mut stage, "a lighting model", AlphaMode::Opaque);
        stage.on_camera(FogLighting::THICK);
        compare(&mut stage, "fog on a blended mesh", AlphaMode::Blend);
    }
}

#[test]
fn a_bindless_extension_that_calls_our_two_functions_gets_every_effect() {
    assert_like_a_standard_material(|alpha_mode| ExtendedMaterial {
        base: standard(LinearRgba::WHITE, alpha_mode),
        extension: Bindless {},
    });
}

#[test]
fn an_extension_that_keeps_bevys_fragment_shader_gets_every_effect() {
    assert_like_a_standard_material(|alpha_mode| ExtendedMaterial {
        base: standard(COLOR, alpha_mode),
        extension: Untouched { unused: Vec4::ONE },
    });
}

#[test]
fn a_material_of_its_own_that_calls_our_two_functions_gets_every_effect() {
    assert_like_a_standard_material(|alpha_mode| Plain {
        color: COLOR,
        alpha_mode,
    });
}
