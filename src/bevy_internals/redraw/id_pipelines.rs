//! Finds the pipeline of a material that puts its vertices where the camera sees them.

use bevy::{
    ecs::system::SystemParam,
    material::{
        MaterialProperties, OpaqueRendererMethod, RenderPhaseType,
        key::{ErasedMaterialPipelineKey, ErasedMeshPipelineKey},
    },
    mesh::MeshVertexBufferLayoutRef,
    pbr::*,
    prelude::*,
    render::{
        erased_render_asset::ErasedRenderAssets, render_resource::*, sync_world::MainEntity,
        view::RetainedViewEntity,
    },
};

use crate::bevy_internals::standard_material::{has_standard_base, is_standard_fragment};

/// What a fragment shader can know of a mesh.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Interface {
    /// Bevy's `prepass_io::VertexOutput`.
    Prepass,
    /// Bevy's `forward_io::VertexOutput`, but perhaps without the instance.
    OwnVertex,
    /// All of that. What the game's fragment shader discards is not known.
    OwnFragment,
    /// Only the position: the game's own shaders may pass anything between them.
    Unknown,
}

impl Interface {
    /// A game's material may have no prepass, or one that differs from what the camera sees.
    pub(super) fn of(material: &MaterialProperties) -> Self {
        let fragment = material.get_shader(MaterialFragmentShader);
        let has_own_vertex = material.get_shader(MaterialVertexShader).is_some();
        match (
            has_own_vertex,
            fragment.as_ref().is_some_and(is_standard_fragment),
        ) {
            _ if is_deferred(material) => Self::Prepass,
            (false, true) => Self::Prepass,
            (true, true) => Self::OwnVertex,
            (false, false) => Self::OwnFragment,
            (true, false) => Self::Unknown,
        }
    }
}

fn is_deferred(material: &MaterialProperties) -> bool {
    material.render_method == OpaqueRendererMethod::Deferred && !is_translucent(material)
}

/// Whether it is drawn after the opaque pass, being blended or transmissive.
pub(super) fn is_translucent(material: &MaterialProperties) -> bool {
    matches!(
        material.render_phase_type,
        RenderPhaseType::Transparent | RenderPhaseType::Transmissive
    )
}

/// Finds the meshes whose material is blended or transmissive.
#[derive(SystemParam)]
pub(crate) struct Translucency<'w> {
    ids: Res<'w, RenderMaterialInstances>,
    materials: Res<'w, ErasedRenderAssets<PreparedMaterial>>,
}

impl Translucency<'_> {
    /// Returns `None` until the mesh's material is prepared.
    pub fn of(&self, mesh: MainEntity) -> Option<bool> {
        let material = self
            .materials
            .get(self.ids.instances.get(&mesh)?.asset_id)?;
        Some(is_translucent(&material.properties))
    }
}

pub(super) fn moves_vertices(material: &MaterialProperties) -> bool {
    material.get_shader(MaterialVertexShader).is_some()
        || material.get_shader(DeferredVertexShader).is_some()
}

/// The pipeline that one of the id pass is made from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Template {
    Prepass(ErasedMaterialPipelineKey, MeshVertexBufferLayoutRef),
    MainPass(CachedRenderPipelineId),
}

#[derive(SystemParam)]
pub(super) struct Templates<'w> {
    pub cache: ResMut<'w, PipelineCache>,
    prepass: Res<'w, PrepassPipeline>,
    main_pass: Res<'w, SpecializedMaterialPipelineCache>,
}

impl Templates<'_> {
    pub fn of_main_pass(&self, view: RetainedViewEntity, mesh: MainEntity) -> Option<Template> {
        Some(Template::MainPass(*self.main_pass.get(&view)?.get(&mesh)?))
    }

    /// `mesh_key` has the bits of the mesh and its instance.
    pub fn of_prepass(
        view_key: MeshPipelineKey,
        (mut mesh_key, layout): (MeshPipelineKey, &MeshVertexBufferLayoutRef),
        (type_id, material): (std::any::TypeId, &MaterialProperties),
    ) -> Template {
        // The view's bind group depends on motion vectors.
        mesh_key |= view_key
            & (MeshPipelineKey::MSAA_RESERVED_BITS
                | MeshPipelineKey::MOTION_VECTOR_PREPASS
                | MeshPipelineKey::INVERT_CULLING);
        mesh_key.set(
            MeshPipelineKey::MAY_DISCARD,
            material.alpha_mode != AlphaMode::Opaque,
        );
        // That gives it a fragment stage, which a game's deferred material may count on.
        if is_deferred(material) && layout.0.contains(Mesh::ATTRIBUTE_NORMAL) {
            mesh_key |= MeshPipelineKey::NORMAL_PREPASS;
        }
        let key = ErasedMaterialPipelineKey {
            mesh_key: ErasedMeshPipelineKey::new(mesh_key),
            material_key: material.material_key.clone(),
            type_id,
        };
        Template::Prepass(key, layout.clone())
    }

    pub fn describe(
        &mut self,
        template: &Template,
        material: &PreparedMaterial,
    ) -> Option<RenderPipelineDescriptor> {
        let (key, layout) = match template {
            Template::MainPass(id) => {
                // A pipeline that has just been queued has no descriptor to read yet.
                self.cache.process_queue();
                return Some(self.cache.get_render_pipeline_descriptor(*id).clone());
            }
            Template::Prepass(key, layout) => (key, layout),
        };
        let properties = &material.properties;
        let specializer = PrepassPipelineSpecializer {
            pipeline: self.prepass.clone(),
            properties: properties.clone(),
        };
        let mut descriptor = specializer.specialize(key.clone(), layout).ok()?;
        let own = (properties.get_shader(DeferredVertexShader))
            .filter(|_| is_deferred(properties) && has_standard_base(&descriptor));
        descriptor.vertex.shader = own.unwrap_or(self.prepass.default_prepass_shader.clone());
        descriptor.vertex.entry_point = None;
        Some(descriptor)
    }
}
