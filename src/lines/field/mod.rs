//! A field of seeds: the pixels on edges, stored so that any pixel finds its nearest ones quickly.

mod air;
mod bindings;
mod storage;
mod view;

use bevy::{prelude::*, render::render_resource::*, shader::ShaderDefVal};

use self::storage::{LATTICE_STEP, Storage};
pub(super) use self::{air::Air, view::FieldView};
use super::THIN_REACH;
use crate::common::{
    fullscreen::{PassTarget, Passes, cleared, loaded},
    packer::Packed,
};

const GROUP_SIDE: u32 = 8;
/// A group of threads works through the candidates for seeds of so many pixels.
const PIXELS_PER_GROUP: u32 = 1024;
/// Plain lines reach no further than this many pixels. `seeds.wgsl` has the same.
const PLAIN_REACH: f32 = 16.0;

pub(super) type Input<'a> = (BindGroupLayoutEntryBuilder, BindingResource<'a>);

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

/// The shader of a pass, with the bindings that are its own.
#[derive(Clone, Default)]
pub(super) struct FieldShader<'a> {
    pub label: &'static str,
    pub path: &'static str,
    pub defs: Vec<ShaderDefVal>,
    pub bindings: Vec<Input<'a>>,
}

impl FieldShader<'_> {
    pub fn new(label: &'static str, path: &'static str) -> Self {
        Self {
            label,
            path,
            ..default()
        }
    }

    pub fn with_def(mut self, def: Option<&str>) -> Self {
        self.defs.extend(def.map(Into::into));
        self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Ink,
    Outlines,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Seed,
    /// Makes what a search needs beside the seeds: the lattice, or the bits of plain lines.
    Index,
    Color,
    /// The colour of lines that take no fog.
    Overlay,
    Depth,
}

impl Access {
    fn is_seeding(self) -> bool {
        matches!(self, Self::Seed | Self::Index)
    }
}

#[derive(Default)]
pub(super) struct Field {
    storage: Option<Storage>,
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

    /// Finds the seeds in `area`, which is relative to the viewport and holds their lines too. Each layer
    /// has its own bindings, and its seeds replace those of the layers before it.
    pub fn seed(
        &mut self,
        passes: &mut Passes,
        view: &FieldView,
        kind: Kind,
        area: Option<URect>,
        mut reach: Reach,
        layers: Vec<Vec<Input>>,
    ) {
        self.seeded = None;
        let Some(mut area) = area else { return };
        // A lattice that moved with the area would make wide lines shimmer.
        area.min -= area.min % LATTICE_STEP;
        let (kept, size, device) = (
            self.storage.take(),
            view.main_pass.size(),
            passes.context.render_device(),
        );
        self.storage = if view.lines.kinds.is_plain {
            (reach.thin, reach.wide) = (reach.furthest().min(PLAIN_REACH), 0.0);
            Some(Storage::plain(kept, size, device))
        } else {
            let record_words = 2 + u64::from(kind == Kind::Ink) + u64::from(view.motion.is_some());
            Storage::buffers(kept, (size, area.size()), record_words, device)
        };
        let Some(storage) = &self.storage else { return };
        let seeded = Seeded {
            kind,
            uniform: passes.uniform(&view.uniform(area, reach)),
            area,
        };
        let layers = layers.into_iter().map(|bindings| FieldShader {
            bindings,
            ..FieldShader::new(
                "line_seeds",
                "embedded://bevy_shadecraft/lines/field/seeding.wgsl",
            )
        });

        let mut is_done = true;
        let mut run = |passes: &mut Passes, shader, access, threads: UVec2| {
            let (shader, groups) = seeded.bind(storage, passes, view, shader, access);
            let bindings = Vec::from_iter(groups.iter().map(|group| (group, &[][..])));
            let done = match storage {
                Storage::Buffers { .. } => {
                    passes.dispatch(&shader, &bindings, (threads + GROUP_SIDE - 1) / GROUP_SIDE)
                }
                Storage::Plain { bits, records } => {
                    let (target, area) = if access == Access::Seed {
                        (records, Some(area))
                    } else {
                        (bits, None)
                    };
                    passes.draw(&shader, &bindings, &[overwriting(target)], area)
                }
            };
            is_done &= done.is_some();
        };
        match storage {
            Storage::Plain { records, .. } => {
                passes.load_and_store(cleared(records));
                layers.for_each(|layer| run(passes, layer, Access::Seed, size));
                let rows = FieldShader::new(
                    "line_rows",
                    "embedded://bevy_shadecraft/lines/field/rows.wgsl",
                );
                run(passes, rows, Access::Index, size);
            }
            Storage::Buffers { bits, scratch, .. } => {
                (passes.context.command_encoder()).clear_buffer(bits, 0, None);
                let groups = area.size().element_product().div_ceil(PIXELS_PER_GROUP);
                for layer in layers {
                    (passes.context.command_encoder()).clear_buffer(scratch, 0, Some(4));
                    let classify = FieldShader {
                        label: "line_classes",
                        ..layer.clone()
                    };
                    run(
                        passes,
                        classify.with_def(Some("CLASSIFY")),
                        Access::Seed,
                        area.size(),
                    );
                    run(passes, layer, Access::Seed, uvec2(GROUP_SIDE * groups, 1));
                }
                // A rehearsal compiles the lattice too, so that an edit of a width needs no new pipeline.
                let lattice = FieldShader::new(
                    "line_lattice",
                    "embedded://bevy_shadecraft/lines/field/lattice.wgsl",
                );
                if reach.wide > 0.0 || passes.is_rehearsing() {
                    let nodes = area.size() / LATTICE_STEP + 2;
                    let bands = FieldShader {
                        label: "line_bands",
                        ..lattice.clone()
                    };
                    run(passes, bands.with_def(Some("BANDS")), Access::Index, nodes);
                    run(passes, lattice, Access::Index, nodes);
                }
            }
        }
        self.seeded = (is_done || passes.is_rehearsing()).then_some(seeded);
    }

    /// Blends premultiplied colour over the seeded area: in the scene's shared pass, or else onto an
    /// `overlay`, which comes after any upscaler.
    pub fn draw(
        &self,
        passes: &mut Passes,
        view: &FieldView,
        shader: FieldShader,
        overlay: Option<&TextureView>,
    ) {
        let (Some(storage), Some(seeded)) = (&self.storage, &self.seeded) else {
            return;
        };
        let access = overlay.map_or(Access::Color, |_| Access::Overlay);
        let (shader, groups) = seeded.bind(storage, passes, view, shader, access);
        let bindings = Vec::from_iter(groups.iter().map(|group| (group, &[][..])));
        let blend = BlendState::PREMULTIPLIED_ALPHA_BLENDING;
        let Some(overlay) = overlay else {
            passes.draw_in_scene(
                &shader,
                &bindings,
                (view.target, blend),
                seeded.on_target(view, Vec2::ONE),
            );
            return;
        };
        let mut target = overwriting(overlay);
        target.state.blend = Some(blend);
        let area = seeded.on_target(view, view.main_pass.upscale());
        passes.draw(&shader, &bindings, &[target], Some(area));
    }

    /// Gives the solid parts of lines the depth of their models, and their `motion`.
    pub fn write_depth(
        &self,
        passes: &mut Passes,
        view: &FieldView,
        depth: &TextureView,
        motion: Option<&TextureView>,
    ) {
        let (Some(storage), Some(seeded)) = (&self.storage, &self.seeded) else {
            return;
        };
        let path = match seeded.kind {
            Kind::Ink => "embedded://bevy_shadecraft/lines/ink/depth.wgsl",
            Kind::Outlines => "embedded://bevy_shadecraft/lines/outline/depth.wgsl",
        };
        let shader =
            FieldShader::new("line_depth", path).with_def(motion.and(Some("WRITES_MOTION")));
        let (shader, groups) = seeded.bind(storage, passes, view, shader, Access::Depth);
        let bindings = Vec::from_iter(groups.iter().map(|group| (group, &[][..])));
        let (targets, area) = (motion.map(overwriting), seeded.on_target(view, Vec2::ONE));
        passes.draw_with_depth(
            &shader,
            &bindings,
            targets.as_slice(),
            Some(depth),
            Some(area),
        );
    }
}

fn overwriting(view: &TextureView) -> PassTarget<'_> {
    PassTarget {
        attachment: loaded(view),
        state: view.texture().format().into(),
    }
}
