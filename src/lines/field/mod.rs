//! A field of seeds: the pixels on edges, stored so that any pixel finds its nearest ones quickly.

mod air;
mod buffers;
mod view;

use bevy::{
    pbr::GpuFog,
    prelude::*,
    render::render_resource::{binding_types::*, *},
    shader::ShaderDefVal,
};

use self::buffers::{Buffers, LATTICE_STEP};
pub(super) use self::{air::Air, view::FieldView};
use super::THIN_REACH;
use crate::common::{
    fullscreen::{PassShader, PassTarget, Passes, loaded},
    packer::Packed,
    view_fog::ViewFog,
};

/// Lines are drawn in squares of this many pixels, and only in those that have any.
const BLOCK: u32 = 16;
const GROUP_SIDE: u32 = 8;

/// How far the lines of a field reach from their seeds, in physical pixels.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    thin: f32,
    wide: f32,
    pub has_glow: bool,
    /// Whether the models are covered too, and not only the pixels near their edges.
    pub has_fill: bool,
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

/// The shader of a seeding or drawing pass, with the bindings that are its own.
#[derive(Default)]
pub(super) struct FieldShader<'a> {
    pub label: &'static str,
    pub path: &'static str,
    pub defs: Vec<ShaderDefVal>,
    pub bindings: Vec<(BindGroupLayoutEntryBuilder, BindingResource<'a>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Ink,
    Outlines,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Seed,
    Lattice,
    Color,
    /// The colour of lines that take no fog.
    Overlay,
    Depth,
}

impl Access {
    fn is_compute(self) -> bool {
        matches!(self, Self::Seed | Self::Lattice)
    }
}

#[derive(Default)]
pub(super) struct Field {
    buffers: Option<Buffers>,
    /// `None` if nothing was seeded in this frame.
    seeded: Option<Seeded>,
}

struct Seeded {
    kind: Kind,
    uniform: Packed,
    area: URect,
}

impl Field {
    pub fn is_seeded(&self) -> bool {
        self.seeded.is_some()
    }

    /// Keeps the field from being drawn in this frame.
    pub fn clear(&mut self) {
        self.seeded = None;
    }

    /// Finds the seeds in `area`, which is relative to the viewport and holds their lines too. The
    /// seeds of a later shader replace those of an earlier one.
    pub fn seed(
        &mut self,
        passes: &mut Passes,
        view: &FieldView,
        kind: Kind,
        area: Option<URect>,
        reach: Reach,
        shaders: Vec<FieldShader>,
    ) {
        self.seeded = None;
        let Some(mut area) = area else { return };
        // A lattice that moved with the area would make wide lines shimmer.
        area.min -= area.min % LATTICE_STEP;
        let record_words = 2 + u64::from(kind == Kind::Ink) + u64::from(view.motion.is_some());
        self.buffers = Buffers::fit(
            self.buffers.take(),
            (view.main_pass.size(), area.size()),
            (record_words, reach.wide > 0.0),
            passes.context.render_device(),
        );
        let Some(buffers) = &self.buffers else { return };
        let seeded = Seeded {
            kind,
            uniform: passes.uniform(&view.uniform(area, reach)),
            area,
        };
        (passes.context.command_encoder()).clear_buffer(&buffers.bits, 0, None);

        // A rehearsal compiles the lattice too, so that an edit of a width needs no new pipeline.
        let lattice = (reach.wide > 0.0 || passes.is_rehearsing()).then(|| FieldShader {
            label: "line_lattice",
            path: "embedded://bevy_shadecraft/lines/field/lattice.wgsl",
            ..default()
        });
        let steps = (shaders.into_iter())
            .map(|shader| (shader, Access::Seed, area.size()))
            .chain(lattice.map(|shader| (shader, Access::Lattice, area.size() / LATTICE_STEP + 2)));
        let mut is_done = true;
        for (shader, access, threads) in steps {
            let (shader, groups) = seeded.bind(buffers, passes, view, shader, access);
            let bindings: Vec<_> = groups.iter().map(|group| (group, &[][..])).collect();
            let count = (threads + GROUP_SIDE - 1) / GROUP_SIDE;
            is_done &= passes.dispatch(&shader, &bindings, count).is_some();
        }
        self.seeded = (is_done || passes.is_rehearsing()).then_some(seeded);
    }

    /// Blends premultiplied colour over the seeded area. An overlay is drawn after any upscaler.
    pub fn draw<'a>(
        &self,
        passes: &mut Passes,
        view: &FieldView,
        mut shader: FieldShader,
        is_overlay: bool,
        target: impl FnOnce() -> RenderPassColorAttachment<'a>,
    ) {
        let (Some(buffers), Some(seeded)) = (&self.buffers, &self.seeded) else {
            return;
        };
        let attachment = target();
        let texture = attachment.view.texture();
        (shader.defs).extend((texture.sample_count() > 1).then(|| "SAMPLED_TARGET".into()));
        let state = ColorTargetState {
            blend: Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
            ..texture.format().into()
        };
        let (access, scale) = match is_overlay {
            true => (Access::Overlay, view.main_pass.upscale()),
            false => (Access::Color, Vec2::ONE),
        };
        let (shader, groups) = seeded.bind(buffers, passes, view, shader, access);
        let bindings: Vec<_> = groups.iter().map(|group| (group, &[][..])).collect();
        let targets = [PassTarget { attachment, state }];
        passes.draw(
            &shader,
            &bindings,
            &targets,
            Some(seeded.on_target(view, scale)),
        );
    }

    /// Gives the solid parts of lines the depth of their models, and their `motion`.
    pub fn write_depth(
        &self,
        passes: &mut Passes,
        view: &FieldView,
        depth: &TextureView,
        motion: Option<&TextureView>,
    ) {
        let (Some(buffers), Some(seeded)) = (&self.buffers, &self.seeded) else {
            return;
        };
        let shader = FieldShader {
            label: "line_depth",
            path: match seeded.kind {
                Kind::Ink => "embedded://bevy_shadecraft/lines/ink/depth.wgsl",
                Kind::Outlines => "embedded://bevy_shadecraft/lines/outline/depth.wgsl",
            },
            defs: Vec::from_iter(motion.map(|_| "WRITES_MOTION".into())),
            ..default()
        };
        let (shader, groups) = seeded.bind(buffers, passes, view, shader, Access::Depth);
        let bindings: Vec<_> = groups.iter().map(|group| (group, &[][..])).collect();
        let targets = Vec::from_iter(motion.map(|motion| PassTarget {
            attachment: loaded(motion),
            state: motion.texture().format().into(),
        }));
        let area = seeded.on_target(view, Vec2::ONE);
        passes.draw_with_depth(&shader, &bindings, &targets, Some(depth), Some(area));
    }
}

impl Seeded {
    fn on_target(&self, view: &FieldView, scale: Vec2) -> URect {
        let [min, max] = [self.area.min, self.area.max].map(|pixel| {
            view.main_pass.viewport().min + (pixel.as_vec2() * scale).round().as_uvec2()
        });
        URect { min, max }
    }

    /// The first group, in the order of `view.wgsl`, `seeds.wgsl`, `table.wgsl` and `layers.wgsl`.
    fn shared_bindings<'a>(
        &'a self,
        buffers: &'a Buffers,
        view: &'a FieldView,
        access: Access,
    ) -> Vec<(BindGroupLayoutEntryBuilder, BindingResource<'a>)> {
        let storage = |buffer: &'a Buffer, is_written: bool| match is_written {
            true => (
                storage_buffer_sized(false, None),
                buffer.as_entire_binding(),
            ),
            false => (
                storage_buffer_read_only_sized(false, None),
                buffer.as_entire_binding(),
            ),
        };
        let (translucent, x_ray) = (view.ids.translucent.as_ref(), view.ids.x_ray.as_ref());
        let mut bindings = vec![
            self.uniform.binding(),
            storage(&buffers.bits, access == Access::Seed),
            storage(&buffers.records, access == Access::Seed),
            storage(&buffers.lattice, access == Access::Lattice),
            storage(&view.table.styles, false),
            view.texture(Some(&view.ids.scene.labels)),
            view.texture(translucent.map(|layer| &layer.labels)),
            view.texture(translucent.and_then(|layer| layer.depth.as_ref())),
            view.texture(translucent.and_then(|layer| layer.surfaces.as_ref())),
            view.texture(x_ray.map(|layer| &layer.labels)),
            view.texture(Some(view.depth).filter(|_| access != Access::Depth)),
        ];
        // The vertex stage reads the first two, to leave out the blocks that have no line.
        if !access.is_compute() {
            for (kind, _) in &mut bindings[..2] {
                *kind = kind.visibility(ShaderStages::VERTEX_FRAGMENT);
            }
        }
        match (access, &view.distance_fog) {
            (Access::Seed, _) => bindings.extend([
                view.texture(view.ids.scene.surfaces.as_ref()),
                view.texture(x_ray.and_then(|layer| layer.depth.as_ref())),
                view.texture(view.motion),
            ]),
            (Access::Color, Some((buffer, offset))) => bindings.push((
                uniform_buffer::<GpuFog>(false),
                BindingResource::Buffer(BufferBinding {
                    buffer,
                    offset: u64::from(*offset),
                    size: Some(GpuFog::min_size()),
                }),
            )),
            _ => {}
        }
        bindings
    }

    fn bind(
        &self,
        buffers: &Buffers,
        passes: &mut Passes,
        view: &FieldView,
        own: FieldShader,
        access: Access,
    ) -> (PassShader, Vec<BindGroup>) {
        let is_compute = access.is_compute();
        let stage = match is_compute {
            true => ShaderStages::COMPUTE,
            false => ShaderStages::FRAGMENT,
        };
        let (layouts, mut groups): (_, Vec<_>) =
            [self.shared_bindings(buffers, view, access), own.bindings]
                .into_iter()
                .map(|bindings| passes.group(own.label, stage, bindings))
                .unzip();
        let blocks = (self.area.max + BLOCK - 1) / BLOCK - self.area.min / BLOCK;
        let mut shader = PassShader {
            label: own.label,
            path: own.path,
            defs: own.defs,
            layouts,
            triangles: (!is_compute).then(|| 2 * blocks.element_product()),
            depth_test: (access == Access::Depth).then_some(CompareFunction::Greater),
        };
        let defs = [
            ("MULTISAMPLED", view.is_multisampled()),
            ("INK", self.kind == Kind::Ink),
            ("WRITES_SEEDS", access == Access::Seed),
            ("WRITES_LATTICE", access == Access::Lattice),
            ("OVERLAY", access == Access::Overlay),
            (
                "HAS_DISTANCE_FOG",
                access == Access::Color && view.distance_fog.is_some(),
            ),
        ];
        (shader.defs).extend(defs.iter().filter(|def| def.1).map(|def| def.0.into()));
        let samples = view.depth.texture().sample_count();
        shader
            .defs
            .push(ShaderDefVal::UInt("SAMPLES".into(), samples));
        if let (Some(fog), Access::Color) = (view.fog, access) {
            shader.defs.extend(ViewFog::defs(2));
            shader.layouts.push(fog.layout.clone());
            groups.push(fog.bind_group.clone());
        }
        if let (Some(air), Access::Color) = (&view.air, access) {
            let (layout, group) = air.bind(passes, view.main_pass.view);
            (shader.defs).push(ShaderDefVal::UInt("AIR_GROUP".into(), groups.len() as u32));
            shader.layouts.push(layout);
            groups.push(group);
        }
        (shader, groups)
    }
}
