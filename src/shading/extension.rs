//! The one material extension that all surface components and lighting models feed.

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline},
    prelude::*,
    render::render_resource::*,
};

use super::take_over;
use crate::{
    bevy_internals::{
        extended_material::vertices_see_extension,
        standard_material::{
            add_def, has_def, has_standard_base, has_standard_fragment, has_standard_prepass,
            has_standard_vertex, is_prepass, remove_def, set_fragment_shader,
        },
    },
    common::heights::slope_sampler,
    edges::GpuEdges,
};

const PREPASS_SHADER: Handle<Shader> = uuid_handle!("7d6f3c52-1f0b-4a59-8a37-c4b9e02d5f14");
/// One texel with the sampler of a slope image: linear, and repeating.
const NO_SLOPES: Handle<Image> = uuid_handle!("2b1e8f64-93c7-4d0a-b5f2-6e71a0c4d839");

/// How many vectors a lighting model has for its settings. `bindings.wgsl` has the same.
pub(crate) const MODEL_PARAMETERS: usize = 29;

/// So many sizes of viewport can each have a scale factor. `bindings.wgsl` has the same.
pub(crate) const SCALE_FACTORS: usize = 4;

/// So many triangles can tell the gradients of their UVs. `bindings.wgsl` has the same.
pub(crate) const UV_GRADIENTS: usize = 8;

/// Its binding numbers are above those that a game's own material is likely to have.
#[derive(Asset, AsBindGroup, TypePath, Clone, Default)]
#[data(200, ExtensionUniform, binding_array(301))]
#[bindless(index_table(range(200..206), binding(300)))]
#[bind_group_data(Defs)]
pub(crate) struct SurfaceExtension {
    pub defs: Defs,
    pub settings: Settings,
    pub model: Option<Model>,
    pub uv_gradients: Vec<Mat3>,
    /// Its sampler serves all four maps, as Metal has only 16 for a whole shader.
    #[texture(201)]
    #[sampler(202)]
    pub slopes: Option<Handle<Image>>,
    #[texture(203, dimension = "cube")]
    pub cube_map: Option<Handle<Image>>,
    #[texture(204)]
    pub relief_slopes: Option<Handle<Image>>,
    /// Only a device with a spare texture has this one.
    #[texture(205)]
    pub spare_slopes: Option<Handle<Image>>,
}

/// The shader definitions that are on. No number belongs here, or animating it would compile pipelines.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Defs([Option<&'static str>; 22]);

/// What takes the place of Bevy's physically based model. A mesh has at most one.
#[derive(Clone, Default)]
pub(crate) struct Model {
    pub defs: &'static [&'static str],
    /// What `model_parameter` reads.
    pub parameters: Vec<Vec4>,
    /// Each image that `map_texel` reads, with the parameter and the lane that are told where it is.
    pub maps: Vec<(Handle<Image>, [usize; 2])>,
    /// A cube map that `cube_texel` reads.
    pub matcap: Option<Handle<Image>>,
}

/// `Settings` in `bindings.wgsl`.
#[derive(ShaderType, Clone, Default)]
pub(crate) struct Settings {
    pub edges: GpuEdges,
    pub line_color: Vec4,
    pub cube: CubeMix,
    pub relief: GpuRelief,
    pub back_color: Vec4,
    pub bump_from_uv: Mat3,
    pub scale_factors: [Vec4; SCALE_FACTORS],
    /// Lines for each metre along each axis; all zero for a rim.
    pub line_frequencies: Vec3,
    /// The width of the lines, in logical pixels.
    pub line_width: f32,
    pub bump_height: f32,
    pub bump_tile_size: f32,
    pub smoothness: f32,
    pub specular_smoothing: f32,
    pub uv_gradient_count: u32,
}

/// `CubeMix` in `bindings.wgsl`.
#[derive(ShaderType, Clone, Default)]
pub(crate) struct CubeMix {
    pub brightness: f32,
    pub reflection: f32,
    pub fresnel: f32,
    pub refraction: f32,
    pub ior: f32,
    pub blur: f32,
}

/// `Relief` in `bindings.wgsl`.
#[derive(ShaderType, Clone, Default)]
pub(crate) struct GpuRelief {
    pub plane: Mat3,
    pub map_from_uv: Mat3,
    pub detail_from_uv: Mat3,
    pub mask_from_uv: Mat3,
    pub wrap: UVec2,
    pub heights: Vec2,
    pub triplanar: Vec2,
    pub masked: Vec2,
    pub is_detail_in_spare: u32,
    pub is_mask_in_spare: u32,
}

/// `Extension` in `bindings.wgsl`.
#[derive(ShaderType)]
struct ExtensionUniform {
    model: [Vec4; MODEL_PARAMETERS],
    uv_gradients: [Mat3; UV_GRADIENTS],
    settings: Settings,
}

/// Equal for extensions that shade alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(Defs, [Option<AssetId<Image>>; 4], Vec<u8>);

pub(crate) fn plugin(app: &mut App) {
    load_internal_asset!(app, PREPASS_SHADER, "prepass.wgsl", Shader::from_wgsl);
    let image = Image {
        sampler: slope_sampler(),
        ..default()
    };
    let mut images = app.world_mut().resource_mut::<Assets<Image>>();
    images.insert(&NO_SLOPES, image).expect("a UUID is valid");
}

impl Defs {
    pub fn add(&mut self, name: &'static str) {
        if self.0.contains(&Some(name)) {
            return;
        }
        // They stay sorted, so that the order of the components makes no difference.
        assert!(self.0[0].is_none(), "there is room for every definition");
        self.0[0] = Some(name);
        self.0.sort_unstable();
    }
}

impl SurfaceExtension {
    pub(super) fn is_empty(&self) -> bool {
        Defs::from(self) == Defs::default()
    }

    /// Gives the model's images the textures that no other component has taken, as WebGL2 and WebGPU have
    /// none to spare. Returns false if one found no place.
    pub(super) fn bind_model_images(&mut self, has_spare: bool) -> bool {
        let Some(model) = &mut self.model else {
            return true;
        };
        // The last place brings its image's sampler for all, which slopes could not use.
        let has_slopes = self.relief_slopes.is_some() || self.spare_slopes.is_some();
        let mut all_fit = true;
        for (image, [parameter, lane]) in std::mem::take(&mut model.maps) {
            let places = [
                &mut self.spare_slopes,
                &mut self.relief_slopes,
                &mut self.slopes,
            ];
            let free = (0_u8..)
                .zip(places)
                .take(3 - usize::from(has_slopes))
                .skip(usize::from(!has_spare))
                .find(|(_, place)| place.is_none());
            let Some((number, place)) = free else {
                all_fit = false;
                continue;
            };
            (*place, model.parameters[parameter][lane]) = (Some(image), number.into());
            self.defs.add("MODEL_HAS_MAPS");
            if number == 0 {
                self.defs.add("SPARE_SLOPES");
            }
        }
        if let Some(matcap) = model.matcap.take() {
            all_fit &= self.cube_map.is_none();
            if self.cube_map.is_none() {
                self.cube_map = Some(matcap);
                self.defs.add("MODEL_HAS_MATCAP");
            }
        }
        all_fit
    }

    /// Returns a copy whose sampler is right also if it has no slopes.
    pub(super) fn for_binding(&self) -> Self {
        let mut copy = self.clone();
        copy.slopes.get_or_insert(NO_SLOPES);
        copy
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        let mut bytes = encase::StorageBuffer::new(Vec::new());
        bytes
            .write(&ExtensionUniform::from(self))
            .expect("a vector grows to fit");
        let images = [
            &self.slopes,
            &self.cube_map,
            &self.relief_slopes,
            &self.spare_slopes,
        ]
        .map(|image| image.as_ref().map(Handle::id));
        Fingerprint(self.into(), images, bytes.into_inner())
    }
}

impl From<&SurfaceExtension> for ExtensionUniform {
    fn from(extension: &SurfaceExtension) -> Self {
        let parameter = |at| extension.model.as_ref()?.parameters.get(at).copied();
        Self {
            model: std::array::from_fn(|at| parameter(at).unwrap_or_default()),
            uv_gradients: std::array::from_fn(|at| {
                extension.uv_gradients.get(at).copied().unwrap_or_default()
            }),
            settings: extension.settings.clone(),
        }
    }
}

impl From<&SurfaceExtension> for Defs {
    fn from(extension: &SurfaceExtension) -> Self {
        let mut defs = extension.defs;
        if let Some(model) = &extension.model {
            model
                .defs
                .iter()
                .chain(&["HAS_LIGHTING_MODEL"])
                .for_each(|def| defs.add(def));
        }
        defs
    }
}

impl MaterialExtension for SurfaceExtension {
    fn specialize(
        _: &MaterialExtensionPipeline,
        pipeline: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        key: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let defs = key.bind_group_data.0;
        if defs.contains(&Some("BACK_FACE")) {
            pipeline.primitive.cull_mode = None;
        }
        // Shadows and the depth prepass then keep the shaders that they have without us.
        let writes_normals =
            has_def(pipeline, "NORMAL_PREPASS") || has_def(pipeline, "DEFERRED_PREPASS");
        if is_prepass(pipeline) && !writes_normals {
            return Ok(());
        }
        for def in defs.into_iter().flatten().chain(["SURFACE_COMPONENTS"]) {
            add_def(pipeline, def);
        }
        // The derivative of a normal from the prepass would reach across to other triangles.
        remove_def(pipeline, "LOAD_PREPASS_NORMALS");

        let has_uvs = layout.0.contains(Mesh::ATTRIBUTE_UV_0);
        if !has_uvs {
            add_def(pipeline, "TRIPLANAR");
        }
        if !has_uvs || !has_standard_base(pipeline) {
            remove_def(pipeline, "TEXTURE_EDGES");
        }
        if !has_uvs
            || layout.0.contains(Mesh::ATTRIBUTE_TANGENT)
            || !has_def(pipeline, "STANDARD_MATERIAL_NORMAL_MAP")
        {
            remove_def(pipeline, "DERIVED_TANGENTS");
        }
        if (has_uvs || has_def(pipeline, "RELIEF_TRIPLANAR"))
            && (has_def(pipeline, "RELIEF_ON_PLANE") || has_def(pipeline, "RELIEF_ON_CURVES"))
        {
            add_def(pipeline, "RELIEF");
        }
        choose_rate(pipeline, layout.0.contains(Mesh::ATTRIBUTE_NORMAL));
        if has_def(pipeline, "RELIEF") || has_def(pipeline, "FLAT_SHADED") {
            add_def(pipeline, "TURNS_NORMAL");
        }

        take_over(pipeline);
        if has_standard_prepass(pipeline) {
            set_fragment_shader(pipeline, &PREPASS_SHADER);
        }
        Ok(())
    }
}

/// Settles whether a model that asks for faces or vertices gets them.
fn choose_rate(pipeline: &mut RenderPipelineDescriptor, has_normals: bool) {
    if has_def(pipeline, "PER_VERTEX") && (has_def(pipeline, "FLAT_SHADED") || !has_normals) {
        remove_def(pipeline, "PER_VERTEX");
        add_def(pipeline, "PER_FACE");
    }
    if has_def(pipeline, "PER_FACE") {
        add_def(pipeline, "FLAT_SHADED");
    }
    // The vertices of a curved relief have the normals from before displacement.
    if has_def(pipeline, "RELIEF_ON_CURVES") {
        remove_def(pipeline, "PER_VERTEX");
    }
    // A game's own material leaves the vertex stage no slot for the model's settings.
    if !vertices_see_extension(pipeline) {
        remove_def(pipeline, "PER_VERTEX");
    }
    // Their light travels between two stages that must both be ours.
    if !has_standard_vertex(pipeline) || !has_standard_fragment(pipeline) {
        remove_def(pipeline, "PER_VERTEX");
        remove_def(pipeline, "PER_FACE");
    }
    if has_def(pipeline, "PER_VERTEX") && pipeline.primitive.cull_mode != Some(Face::Back) {
        add_def(pipeline, "TWO_SIDED");
    }
}
