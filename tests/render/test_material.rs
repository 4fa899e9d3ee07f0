//! A game's own material, with a fragment shader that each test writes.

use bevy::{
    asset::uuid_handle,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};

use crate::stage::*;

const SHADER: Handle<Shader> = uuid_handle!("4f1c7b0e-53a2-4d6b-9a55-0c1e8f7d2b36");

type OwnMaterial = ExtendedMaterial<StandardMaterial, Own>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Own {}

impl MaterialExtension for Own {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

impl Stage {
    pub fn with_own_material(size: UVec2) -> Self {
        Self::with_own_material_and(size, headless::plugins())
    }

    pub fn with_own_material_and(size: UVec2, plugins: bevy::app::PluginGroupBuilder) -> Self {
        Self::with(size, plugins, |app| {
            _ = app.add_plugins(MaterialPlugin::<OwnMaterial>::default())
        })
    }

    pub fn set_own_shader(&mut self, source: String) {
        let mut shaders = self.world_mut().resource_mut::<Assets<Shader>>();
        shaders
            .insert(&SHADER, Shader::from_wgsl(source, "own.wgsl"))
            .unwrap();
    }

    /// A forward shader that sees `in` and returns a colour.
    pub fn set_own_fragment(&mut self, imports: &str, body: &str) {
        self.set_own_shader(format!(
            "#import bevy_pbr::forward_io::VertexOutput\n{imports}
            @fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {{ {body} }}"
        ));
    }

    pub fn own_object(
        &mut self,
        mesh: impl Into<Mesh>,
        base: StandardMaterial,
        extra: impl Bundle,
    ) -> Entity {
        let material = self.add::<OwnMaterial>(OwnMaterial {
            base,
            extension: Own {},
        });
        let mesh = self.add(mesh);
        self.spawn((Mesh3d(mesh), MeshMaterial3d(material), extra))
    }
}
