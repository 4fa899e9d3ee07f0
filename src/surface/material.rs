//! The one material that every surface component feeds.

use bevy::{
    material::OpaqueRendererMethod,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline},
    prelude::*,
    render::render_resource::{
        AsBindGroup, RenderPipelineDescriptor, ShaderType, SpecializedMeshPipelineError, encase,
    },
    shader::{ShaderRef, load_shader_library},
};

use super::{ShadingRate, bindless::LikeBase, classic::GpuClassic, cube::GpuCube};
use crate::{
    edges::{self, GpuEdges},
    engine::{
        interfaces::{LIGHTS_ITSELF, StandardShaders},
        variants::{add_def, has_def},
    },
};

const SHADE: &str = "embedded://bevy_shadecraft/surface/shade.wgsl";

pub(super) type Mirror = ExtendedMaterial<StandardMaterial, LikeBase<SurfaceExtension>>;

/// Bindless like its base, so that mirrored entities still batch.
#[derive(Asset, AsBindGroup, TypePath, Clone, Default)]
#[data(50, SurfaceUniform, binding_array(101))]
#[bindless(index_table(range(50..55), binding(100)))]
#[bind_group_data(Features)]
pub(super) struct SurfaceExtension {
    pub features: Features,
    pub uniform: SurfaceUniform,
    #[texture(51)]
    #[sampler(52)]
    pub slopes: Option<Handle<Image>>,
    #[texture(53, dimension = "cube")]
    #[sampler(54)]
    pub cube_map: Option<Handle<Image>>,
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
    pub classic: Option<ShadingRate>,
    pub two_sided: bool,
    pub reflects_map: bool,
    pub reflects_sky: bool,
}

/// `Settings` in `bindings.wgsl`.
#[derive(ShaderType, Clone, Default)]
pub(super) struct SurfaceUniform {
    pub edges: GpuEdges,
    pub classic: GpuClassic,
    pub line_color: Vec4,
    pub cube: GpuCube,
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
pub(super) struct Fingerprint(Features, [Option<AssetId<Image>>; 2], Vec<u8>);

impl SurfaceExtension {
    pub fn fingerprint(&self) -> Fingerprint {
        let mut bytes = encase::StorageBuffer::new(Vec::new());
        bytes.write(&self.uniform).expect("a vector grows to fit");
        Fingerprint(
            self.features,
            [&self.slopes, &self.cube_map].map(|image| image.as_ref().map(Handle::id)),
            bytes.into_inner(),
        )
    }

    pub fn mirror(&self, source: &StandardMaterial) -> Mirror {
        let mut base = source.clone();
        if self.features.back_face {
            (base.cull_mode, base.double_sided) = (None, true);
        }
        let mut extension = self.clone();
        if self.features.classic.is_some() {
            // The G-buffer has no room for another lighting model.
            base.opaque_render_method = OpaqueRendererMethod::Forward;
            extension.features.two_sided = base.double_sided;
        }
        Mirror {
            base,
            extension: LikeBase(extension),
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

impl MaterialExtension for LikeBase<SurfaceExtension> {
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
        let has_own_normals = !features.flat && layout.0.contains(Mesh::ATTRIBUTE_NORMAL);
        let rate = features.classic.map(|rate| match rate {
            ShadingRate::Vertex if !has_own_normals => ShadingRate::Face,
            rate => rate,
        });
        let defs = [
            ("MIRROR", true),
            (OwnShading::DEF, true),
            (
                "FLAT_SHADED",
                features.flat || rate == Some(ShadingRate::Face),
            ),
            (LIGHTS_ITSELF, rate.is_some()),
            ("PER_FACE", rate == Some(ShadingRate::Face)),
            ("PER_VERTEX", rate == Some(ShadingRate::Vertex)),
            ("TWO_SIDED", features.two_sided),
            ("CUBE_MAPPED", features.reflects_map),
            ("REFLECTS_SKY", features.reflects_sky),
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
        // The derivative of a normal from the prepass would reach across to other triangles.
        if let Some(fragment) = &mut descriptor.fragment {
            (fragment.shader_defs).retain(|def| *def != "LOAD_PREPASS_NORMALS".into());
        }
        for (name, _) in defs.into_iter().filter(|(_, is_on)| *is_on) {
            add_def(descriptor, name);
        }
        Ok(())
    }
}

/// Our fragment shader, which can stand in for Bevy's.
pub(super) struct OwnShading {
    bevys: AssetId<Shader>,
    ours: Handle<Shader>,
}

impl OwnShading {
    const DEF: &str = "SHADECRAFT_SHADING";

    pub fn new(world: &World) -> Self {
        Self {
            bevys: world.resource::<StandardShaders>().0[0].id(),
            ours: world.load_asset(SHADE),
        }
    }

    /// Returns false if the pipeline has a game's own shader, or is that of a forward decal.
    pub fn take_over(&self, pipeline: &mut RenderPipelineDescriptor) -> bool {
        if !has_def(pipeline, "FORWARD_DECAL")
            && let Some(fragment) = &mut pipeline.fragment
            && fragment.shader.id() == self.bevys
        {
            fragment.shader = self.ours.clone();
            add_def(pipeline, Self::DEF);
        }
        has_def(pipeline, Self::DEF)
    }
}

pub(super) fn plugin(app: &mut App) {
    edges::load_library(app);
    load_shader_library!(app, "bindings.wgsl");
    load_shader_library!(app, "derivatives.wgsl");
    load_shader_library!(app, "facet.wgsl");
    load_shader_library!(app, "mirrored.wgsl");
    load_shader_library!(app, "prepass.wgsl");
    load_shader_library!(app, "relief.wgsl");
    load_shader_library!(app, "shade.wgsl");
    load_shader_library!(app, "texture_edges.wgsl");
    let shade = app.world().load_asset(SHADE);
    app.world_mut()
        .resource_mut::<StandardShaders>()
        .0
        .push(shade);
}
