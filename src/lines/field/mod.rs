//! A field of seeds: the pixels on edges, stored so that any pixel finds its nearest ones quickly.

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        view::ViewDepthTexture,
    },
    shader::ShaderDefVal,
};

use super::{THIN_REACH, ids::ViewIds};
use crate::common::{
    fullscreen::{PassShader, PassTarget, Passes, depth_binding},
    screen::MainPassItem,
    view_fog::ViewFog,
};

const LATTICE_STEP: u32 = 4;
const TILE: u32 = 8;
/// Lines are drawn in squares of this many pixels, and only in those that have any.
const BLOCK: u32 = 32;
const GROUP_SIDE: u32 = 8;

/// How far the lines of a field reach from their seeds, in physical pixels.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    thin: f32,
    wide: f32,
}

impl Reach {
    pub fn include(&mut self, pixels: f32) {
        let kind = if pixels.ceil() <= THIN_REACH {
            &mut self.thin
        } else {
            &mut self.wide
        };
        *kind = kind.max(pixels);
    }

    pub fn furthest(self) -> f32 {
        self.thin.max(self.wide)
    }
}

/// `Field` in `seeds.wgsl`.
#[derive(ShaderType)]
struct FieldUniform {
    view_from_clip: Mat4,
    world_from_view: Mat4,
    viewport: IVec4,
    area: IVec4,
    target_size: Vec2,
    upscale: Vec2,
    pixel_size: Vec2,
    thin_reach: i32,
    wide_reach: i32,
    scale_factor: f32,
}

/// What the passes of a field read from their view.
#[derive(Clone, Copy)]
pub(super) struct FieldView<'a, 's> {
    pub main_pass: MainPassItem<'a, 's>,
    pub depth: &'a ViewDepthTexture,
    pub msaa: Msaa,
    pub ids: Option<&'a ViewIds>,
    pub fog: Option<&'a ViewFog>,
    /// Pixels of the main pass for each logical one.
    pub scale_factor: f32,
    /// Whether the lines are drawn into the finished picture, after any upscaler.
    pub is_overlay: bool,
}

/// The shader of a seeding or drawing pass, with the bindings that are its own.
pub(super) struct FieldShader<'a> {
    pub label: &'static str,
    pub path: &'static str,
    pub defs: Vec<ShaderDefVal>,
    pub bindings: Vec<(BindGroupLayoutEntryBuilder, BindingResource<'a>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Seed,
    Lattice,
    Draw,
}

/// The buffers of one field, for views of one size.
pub(super) struct Field {
    size: UVec2,
    bits: Buffer,
    records: Buffer,
    lattice: Buffer,
    /// With the pixels that were seeded in this frame, if any were.
    seeded: Option<(Buffer, URect)>,
}

impl Field {
    /// Keeps `slot` at the view's size while it `is_needed`, and empty otherwise.
    pub fn maintain(slot: &mut Option<Self>, is_needed: bool, size: UVec2, device: &RenderDevice) {
        let record_bytes = u64::from(size.x) * u64::from(size.y) * 8;
        let fits = record_bytes <= device.limits().max_storage_buffer_binding_size;
        if is_needed && !fits {
            warn_once!("A view of {size} pixels is too large for this device to draw lines in");
        }
        let kept = slot.take().filter(|field| field.size == size);
        *slot = (is_needed && fits).then(|| {
            let buffer = |size: u64| {
                let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
                device.create_buffer(&BufferDescriptor {
                    label: Some("line_seeds"),
                    size,
                    usage,
                    mapped_at_creation: false,
                })
            };
            let cells = |side: u32| {
                u64::from(size.x.div_ceil(side) + 1) * u64::from(size.y.div_ceil(side) + 1)
            };
            let field = kept.unwrap_or_else(|| Self {
                size,
                bits: buffer(4 * (2 * u64::from(size.x.div_ceil(32) * size.y) + cells(TILE))),
                records: buffer(record_bytes),
                lattice: buffer(16 * cells(LATTICE_STEP)),
                seeded: None,
            });
            Self {
                seeded: None,
                ..field
            }
        });
    }

    /// Finds the seeds in `area`, which is relative to the viewport and holds their lines too.
    pub fn seed(
        &mut self,
        passes: &mut Passes,
        view: FieldView,
        shader: FieldShader,
        area: URect,
        reach: Reach,
    ) {
        let camera = view.main_pass.view;
        let clip_from_view = camera.clip_from_view;
        let pixel = 2.0 / (clip_from_view.y_axis.y.abs() * self.size.y as f32);
        let uniform = passes.uniform(&FieldUniform {
            view_from_clip: clip_from_view.inverse(),
            world_from_view: camera.world_from_view.to_matrix(),
            viewport: UVec4::from((camera.viewport.xy(), self.size)).as_ivec4(),
            area: UVec4::from((area.min, area.max)).as_ivec4(),
            target_size: uvec2(view.depth.texture.width(), view.depth.texture.height()).as_vec2(),
            upscale: view.main_pass.upscale(),
            pixel_size: if clip_from_view.w_axis.w == 0.0 {
                vec2(0.0, pixel)
            } else {
                vec2(pixel, 0.0)
            },
            thin_reach: reach.thin.ceil() as i32,
            wide_reach: reach.wide.ceil() as i32,
            scale_factor: view.scale_factor,
        });
        passes
            .context
            .command_encoder()
            .clear_buffer(&self.bits, 0, None);
        let mut dispatch = |shader: FieldShader, access: Access, threads: UVec2| {
            let (shader, groups) = self.bind(passes, view, &uniform, shader, access);
            let bindings: Vec<_> = groups.iter().map(|group| (group, &[][..])).collect();
            passes.dispatch(&shader, &bindings, (threads + GROUP_SIDE - 1) / GROUP_SIDE)
        };
        let mut is_done = dispatch(shader, Access::Seed, area.size()).is_some();
        if reach.wide > 0.0 {
            let path = "embedded://bevy_shadecraft/lines/field/lattice.wgsl";
            let shader = FieldShader {
                label: "line_lattice",
                path,
                defs: Vec::new(),
                bindings: Vec::new(),
            };
            is_done &= dispatch(shader, Access::Lattice, area.size() / LATTICE_STEP + 2).is_some();
        }
        self.seeded = is_done.then_some((uniform, area));
    }

    /// Blends premultiplied colour over the seeded area.
    pub fn draw(
        &self,
        passes: &mut Passes,
        view: FieldView,
        mut shader: FieldShader,
        attachment: RenderPassColorAttachment,
    ) {
        let Some((uniform, area)) = &self.seeded else {
            return;
        };
        let texture = attachment.view.texture();
        shader
            .defs
            .extend((texture.sample_count() > 1).then(|| "SAMPLED_TARGET".into()));
        shader
            .defs
            .extend(view.is_overlay.then(|| "OVERLAY".into()));
        let state = ColorTargetState {
            blend: Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
            ..texture.format().into()
        };
        let (mut shader, mut groups) = self.bind(passes, view, uniform, shader, Access::Draw);
        shader.triangles =
            Some(2 * ((area.max + BLOCK - 1) / BLOCK - area.min / BLOCK).element_product());
        if let Some(fog) = view.fog {
            shader.defs.extend(ViewFog::defs(2));
            shader.layouts.push(fog.layout.clone());
            groups.push(fog.bind_group.clone());
        }
        let bindings: Vec<_> = groups.iter().map(|group| (group, &[][..])).collect();
        let scale = match view.is_overlay {
            true => view.main_pass.upscale(),
            false => Vec2::ONE,
        };
        let on_target = |pixel: UVec2| {
            view.main_pass.viewport().min + (pixel.as_vec2() * scale).round().as_uvec2()
        };
        passes.draw(
            &shader,
            &bindings,
            &[PassTarget { attachment, state }],
            Some(URect::from_corners(
                on_target(area.min),
                on_target(area.max),
            )),
        );
    }

    fn bind(
        &self,
        passes: &Passes,
        view: FieldView,
        uniform: &Buffer,
        own: FieldShader,
        access: Access,
    ) -> (PassShader, Vec<BindGroup>) {
        let storage = |writer: Access| match access == writer {
            true => storage_buffer_sized(false, None),
            false => storage_buffer_read_only_sized(false, None),
        };
        let (depth, mut defs) = depth_binding(view.msaa);
        let mut shared = vec![
            (
                uniform_buffer::<FieldUniform>(false),
                uniform.as_entire_binding(),
            ),
            (storage(Access::Seed), self.bits.as_entire_binding()),
            (storage(Access::Seed), self.records.as_entire_binding()),
            (storage(Access::Lattice), self.lattice.as_entire_binding()),
            (depth, view.depth.view().into_binding()),
        ];
        if let Some(ids) = view.ids {
            let texture = if view.msaa == Msaa::Off {
                texture_2d
            } else {
                texture_2d_multisampled
            };
            shared.push((texture(TextureSampleType::Uint), ids.texture.into_binding()));
            defs.push("HAS_IDS".into());
        }
        defs.extend(own.defs);
        defs.extend(match access {
            Access::Seed => Some("WRITES_SEEDS".into()),
            Access::Lattice => Some("WRITES_LATTICE".into()),
            Access::Draw => None,
        });

        let stage = if access == Access::Draw {
            ShaderStages::VERTEX_FRAGMENT
        } else {
            ShaderStages::COMPUTE
        };
        let (layouts, groups) = [shared, own.bindings]
            .into_iter()
            .map(|bindings| passes.group(own.label, stage, bindings))
            .unzip();
        (
            PassShader {
                label: own.label,
                path: own.path,
                defs,
                layouts,
                ..default()
            },
            groups,
        )
    }
}
