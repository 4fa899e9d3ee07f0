//! Decides which layers of ids each mesh is drawn into, and makes the pipelines for them.

use bevy::{
    ecs::entity::EntityHashMap,
    prelude::*,
    render::{
        render_resource::*,
        sync_world::{MainEntity, MainEntityHashMap, MainEntityHashSet},
    },
};

use super::{LABEL_FORMAT, Layer, SURFACE_FORMAT, X_RAY_DEPTH_FORMAT, scene_depth_layout};
use crate::bevy_internals::{
    redraw::{
        id_pipelines::Interface,
        id_queue::{IdQueue, IdRequest, MeshKind},
    },
    standard_material::{has_def, has_standard_base},
};
use crate::lines::view_lines::{CameraLines, ViewLines};

/// The label of the meshes in no group whose vertex shader is the game's. See `table.wgsl`.
const UNGROUPED: u16 = 0x8001;

/// How a mesh covers the screen is one byte, which `layers.wgsl` reads: an opacity up to
/// [`FULL_OPACITY`] for a dithered mesh, the same with this bit for a blended one, or [`OPAQUE`].
const BLENDED: u8 = 128;
pub(super) const FULL_OPACITY: u8 = 126;
const OPAQUE: u8 = 255;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct MeshLines {
    pub label: u16,
    pub is_outlined: bool,
    pub has_x_ray: bool,
    pub is_inked: bool,
    pub has_hidden_edges: bool,
}

#[derive(Default)]
pub(super) struct CameraRequests {
    pub lines: CameraLines,
    /// The opacity of the meshes that are dithered.
    pub fades: MainEntityHashMap<u8>,
    /// The meshes whose requests have changed. It is `None` if all have.
    pub changed: Option<Vec<MainEntity>>,
}

#[derive(Resource, Default)]
pub(in crate::lines) struct Requests {
    pub(super) meshes: MainEntityHashMap<MeshLines>,
    /// The meshes that take no part in their outline.
    pub(super) loose: MainEntityHashSet,
    pub(super) cameras: EntityHashMap<CameraRequests>,
}

impl Requests {
    /// Lists the cameras that draw lines in this frame.
    pub fn set_cameras(&mut self, cameras: impl IntoIterator<Item = (Entity, CameraLines)>) {
        let mut before = std::mem::take(&mut self.cameras);
        for (entity, lines) in cameras {
            let mut camera = before.remove(&entity).unwrap_or_default();
            camera.changed = (camera.lines == lines).then(Vec::new);
            camera.lines = lines;
            self.cameras.insert(entity, camera);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::lines) struct Variant {
    layer: Layer,
    interface: Interface,
    has_surfaces: bool,
    has_wobble: bool,
    /// Whether it is drawn only where the depth buffer has its own depth. That finds what a game's
    /// own fragment shader discards.
    matches_depth: bool,
    writes_depth: bool,
    is_plain: bool,
}

pub(super) fn queue(
    mut queue: IdQueue<Variant>,
    requests: Res<Requests>,
    views: Query<(Entity, &MainEntity), With<ViewLines>>,
) {
    queue.keep_only(|camera| requests.cameras.contains_key(&camera));
    for (view, camera) in &views {
        let Some(camera) = requests.cameras.get(&camera.id()) else {
            continue;
        };
        let may_draw = |mesh| {
            camera.lines.inks_everything
                || camera.lines.is_plain
                || requests.meshes.contains_key(&mesh)
        };
        let request = |mesh, kind| requests.request(camera, mesh, kind);
        queue.fill(view, camera.changed.as_deref(), may_draw, request);
    }
}

impl Requests {
    fn request(
        &self,
        camera: &CameraRequests,
        mesh: MainEntity,
        kind: MeshKind,
    ) -> IdRequest<Variant> {
        let CameraRequests { lines, fades, .. } = camera;
        let own = self.meshes.get(&mesh).copied().unwrap_or_default();
        let is_outlined = own.is_outlined && lines.has_outlines && !self.loose.contains(&mesh);
        let is_inked =
            (own.is_inked && lines.has_ink) || (lines.inks_everything && !kind.is_translucent);
        // Plain ids cannot use the scene's depth, so all that may hide a line is drawn into one of their own.
        let is_in_scene = is_outlined || ((is_inked || lines.is_plain) && !kind.is_translucent);
        let layers = |is_translucent: bool, has_wobble: bool| {
            let is_drawn = |layer: &Layer| match layer {
                Layer::Scene => is_in_scene,
                Layer::Translucent => is_translucent && (is_outlined || is_inked),
                Layer::XRay => is_outlined && own.has_x_ray,
                Layer::Hidden | Layer::HiddenBack => own.has_hidden_edges && lines.has_ink,
            };
            Layer::ALL.map(|layer| {
                Some(layer).filter(is_drawn).map(|layer| Variant {
                    // These two layers are drawn alike, and so share their pipelines.
                    layer: if layer == Layer::Hidden {
                        Layer::Translucent
                    } else {
                        layer
                    },
                    interface: kind.interface,
                    has_surfaces: match layer {
                        Layer::Scene => lines.has_ink || has_wobble,
                        _ => layer != Layer::XRay,
                    },
                    has_wobble: has_wobble && layer != Layer::XRay,
                    matches_depth: layer == Layer::Scene
                        && matches!(kind.interface, Interface::OwnFragment | Interface::Unknown)
                        && !(is_translucent || lines.is_plain),
                    writes_depth: layer != Layer::Scene || (lines.is_plain && !is_translucent),
                    is_plain: lines.is_plain,
                })
            })
        };

        let cover = match (fades.get(&mesh).copied(), kind.is_translucent) {
            (opacity, true) => BLENDED | opacity.unwrap_or(FULL_OPACITY),
            (opacity, false) => opacity.unwrap_or(OPAQUE),
        };
        // A game's vertex shader may not say which instance it draws, so its label comes this way.
        let [low, high] = match (kind.interface, own.label) {
            (Interface::Prepass | Interface::OwnFragment, _) => u16::MAX,
            (_, 0) => UNGROUPED,
            (_, label) => label,
        }
        .to_le_bytes();
        IdRequest {
            layers: layers(cover != OPAQUE, lines.has_wobble),
            // Neither the start of a fade nor an edit of `wobble` is to wait for a pipeline.
            spare: [
                layers(
                    kind.is_translucent || (kind.can_fade && cover == OPAQUE),
                    lines.has_wobble,
                ),
                layers(cover != OPAQUE, !lines.has_wobble),
            ],
            finish: Self::finish,
            needs_normals: lines.has_ink,
            blend_constant: [low, high, 0, cover],
            is_last: cover != OPAQUE,
        }
    }

    fn finish(variant: Variant, pipeline: &mut RenderPipelineDescriptor, assets: &AssetServer) {
        let times_constant = BlendComponent {
            src_factor: BlendFactor::Constant,
            ..BlendComponent::REPLACE
        };
        let target = |format: TextureFormat, color, alpha| ColorTargetState {
            blend: Some(BlendState { color, alpha }),
            ..format.into()
        };
        let surfaces = target(SURFACE_FORMAT, BlendComponent::REPLACE, times_constant);
        // WebGL2 blends all targets alike.
        let labels = match variant.is_plain && variant.has_surfaces {
            true => target(LABEL_FORMAT, BlendComponent::REPLACE, times_constant),
            false => target(LABEL_FORMAT, times_constant, BlendComponent::REPLACE),
        };

        let wrote_depth = (pipeline.depth_stencil.as_ref())
            .is_some_and(|depth| depth.depth_write_enabled == Some(true));
        let is_see_through =
            has_def(pipeline, "MAY_DISCARD") || has_def(pipeline, "OIT_ENABLED") || !wrote_depth;
        let defs = [
            (
                "STANDARD_MATERIAL",
                has_standard_base(pipeline) && variant.interface != Interface::Unknown,
            ),
            ("HAS_INPUT", variant.interface != Interface::Unknown),
            (
                "HAS_INSTANCE",
                matches!(
                    variant.interface,
                    Interface::Prepass | Interface::OwnFragment
                ),
            ),
            ("IS_SEE_THROUGH", is_see_through),
            ("MATCHES_DEPTH", variant.matches_depth && wrote_depth),
            ("SURFACES", variant.has_surfaces),
            ("WOBBLE", variant.has_wobble),
            ("X_RAY", variant.layer == Layer::XRay),
        ];
        let own = pipeline.fragment.take().map(|stage| stage.shader_defs);
        let mut shader_defs = own.unwrap_or_else(|| pipeline.vertex.shader_defs.clone());
        shader_defs.extend(defs.iter().filter(|def| def.1).map(|def| def.0.into()));
        let targets = [Some(labels), variant.has_surfaces.then_some(surfaces)];
        pipeline.fragment = Some(FragmentState {
            shader: assets.load("embedded://bevy_shadecraft/lines/ids/ids.wgsl"),
            shader_defs,
            targets: targets.into_iter().flatten().map(Some).collect(),
            ..default()
        });
        pipeline.label = Some("line_ids".into());
        pipeline.multisample.alpha_to_coverage_enabled = false;
        if variant.is_plain {
            pipeline.multisample.count = 1;
        }
        if variant.layer == Layer::HiddenBack {
            pipeline.primitive.cull_mode = Some(Face::Front);
        }
        // Only lighting reads the second group of a main pass, or a fifth.
        if variant.interface != Interface::Prepass {
            pipeline.layout.truncate(4);
            pipeline.layout[1] = scene_depth_layout(pipeline.multisample.count);
        }

        let is_triangles = pipeline.primitive.topology.is_triangles();
        let Some(depth) = &mut pipeline.depth_stencil else {
            return;
        };
        depth.depth_write_enabled = Some(variant.writes_depth);
        match variant.layer {
            // Two compilations of one vertex shader may differ in the last bits of the depth, and so in
            // where on the grid of a 256th of a pixel a vertex lands.
            Layer::Scene if is_triangles && !variant.writes_depth => {
                depth.bias.constant += 8;
                depth.bias.slope_scale += 1.0 / 64.0;
            }
            Layer::XRay => {
                depth.format = X_RAY_DEPTH_FORMAT;
                depth.depth_compare = Some(CompareFunction::LessEqual);
            }
            _ => {}
        }
    }
}
