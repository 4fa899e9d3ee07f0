//! The one material that every surface component feeds.

use bevy::{
    asset::embedded_asset,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline},
    prelude::*,
    render::render_resource::{
        AsBindGroup, RenderPipelineDescriptor, ShaderType, SpecializedMeshPipelineError, encase,
    },
    shader::{ShaderRef, load_shader_library},
};

use crate::{
    edges::{self, GpuEdges},
    engine::interfaces::StandardShaders,
};

const SHADE: &str = "embedded://bevy_shadecraft/surface/shade.wgsl";

pub(super) type Mirror = ExtendedMaterial<StandardMaterial, SurfaceExtension>;

/// Bindless like its base, so that mirrored entities still batch.
#[derive(Asset, AsBindGroup, TypePath, Clone, Default)]
#[data(50, SurfaceUniform, binding_array(101))]
#[bindless(index_table(range(50..53), binding(100)))]
#[bind_group_data(Features)]
pub(super) struct SurfaceExtension {
    pub features: Features,
    pub uniform: SurfaceUniform,
    #[texture(51)]
    #[sampler(52)]
    pub slopes: Option<Handle<Image>>,
}

/// Which parts of the shaders are compiled in. No number belongs here, or animating it would
/// compile pipelines.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Features {
    pub flat: bool,
    pub bump: bool,
    pub triplanar: bool,
    pub derived_tangents: bool,
    pub specular_smoothing: bool,
    pub lines: bool,
    pub back_face: bool,
    pub texture_edges: bool,
}

/// `Settings` in `bindings.wgsl`.
#[derive(ShaderType, Clone, Default)]
pub(super) struct SurfaceUniform {
    pub edges: GpuEdges,
    pub line_color: Vec4,
    pub back_color: Vec4,
    pub bump_from_uv: Mat3,
    /// Lines for each metre along each axis; all zero for a rim.
    pub line_frequencies: Vec3,
    /// In physical pixels.
    pub line_width: f32,
    pub bump_height: f32,
    pub bump_tile_size: f32,
    pub smoothness: f32,
    pub specular_smoothing: f32,
}

/// Equal for extensions that shade alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(Features, Option<AssetId<Image>>, Vec<u8>);

impl SurfaceExtension {
    pub fn fingerprint(&self) -> Fingerprint {
        let mut bytes = encase::StorageBuffer::new(Vec::new());
        bytes.write(&self.uniform).expect("a vector grows to fit");
        Fingerprint(
            self.features,
            self.slopes.as_ref().map(Handle::id),
            bytes.into_inner(),
        )
    }

    pub fn mirror(&self, source: &StandardMaterial) -> Mirror {
        let mut base = source.clone();
        if self.features.back_face {
            (base.cull_mode, base.double_sided) = (None, true);
        }
        Mirror {
            base,
            extension: self.clone(),
        }
    }
}

impl From<&SurfaceExtension> for SurfaceUniform {
    fn from(extension: &SurfaceExtension) -> Self {
        extension.uniform.clone()
    }
}

impl From<&SurfaceExtension> for Features {
    fn from(extension: &SurfaceExtension) -> Self {
        extension.features
    }
}

impl MaterialExtension for SurfaceExtension {
    fn fragment_shader() -> ShaderRef {
        SHADE.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        SHADE.into()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        "embedded://bevy_shadecraft/surface/prepass.wgsl".into()
    }

    fn specialize(
        _: &MaterialExtensionPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        key: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let features = key.bind_group_data;
        let lacks_tangents =
            layout.0.contains(Mesh::ATTRIBUTE_UV_0) && !layout.0.contains(Mesh::ATTRIBUTE_TANGENT);
        let defs = [
            ("FLAT_SHADED", features.flat),
            ("BUMP", features.bump),
            (
                "TRIPLANAR",
                features.triplanar || !layout.0.contains(Mesh::ATTRIBUTE_UV_0),
            ),
            (
                "DERIVED_TANGENTS",
                features.derived_tangents && lacks_tangents,
            ),
            ("SPECULAR_SMOOTHING", features.specular_smoothing),
            ("SURFACE_LINES", features.lines),
            ("BACK_FACE", features.back_face),
            ("TEXTURE_EDGES", features.texture_edges),
        ];
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.shader_defs.extend(
                defs.into_iter()
                    .filter(|(_, is_on)| *is_on)
                    .map(|(name, _)| name.into()),
            );
        }
        Ok(())
    }
}

pub(super) fn plugin(app: &mut App) {
    edges::load_library(app);
    load_shader_library!(app, "bindings.wgsl");
    load_shader_library!(app, "derivatives.wgsl");
    load_shader_library!(app, "facet.wgsl");
    load_shader_library!(app, "relief.wgsl");
    load_shader_library!(app, "texture_edges.wgsl");
    embedded_asset!(app, "shade.wgsl");
    embedded_asset!(app, "prepass.wgsl");
    app.world_mut()
        .get_resource_or_init::<StandardShaders>()
        .0
        .push(SHADE);
    app.add_plugins(MaterialPlugin::<Mirror>::default());
}
