//! The styles of all groups, as shaders read them.

use bevy::{
    ecs::entity::EntityHashMap,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{Buffer, BufferInitDescriptor, BufferUsages},
        renderer::RenderDevice,
    },
};
use bytemuck::{Pod, Zeroable};

use super::groups::{Group, InkSource};
use crate::{
    common::limits::has_compute,
    lines::{HiddenEdges, InkColor, OutlineScaling, OutlineSide, Outlined, premultiplied},
};

/// A seed has ten bits for its colour of ink. The first three are the camera's.
const INK_COLORS: usize = 1024;
const CAMERA_COLORS: usize = 3;

/// So many styles fill the largest uniform buffer of WebGL2, and so do all colours of ink.
pub(super) const PLAIN_STYLES: u16 = 128;

/// A model's size on screen, in logical pixels. [`OutlineScaling::Readable`] narrows the lines of smaller models.
const READABLE_SIZE: f32 = 40.0;

/// `Style` in `table.wgsl`, which explains the fields.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct GpuStyle {
    color: Vec4,
    hidden_color: Vec4,
    fill: Vec4,
    hidden_fill: Vec4,
    scaling: Vec3,
    width: f32,
    ink_scaling: Vec3,
    ink_width: f32,
    glow: f32,
    wobble: f32,
    fade_distance: f32,
    flags: u32,
    outline: u32,
    ink_color: u32,
    crease_angle: f32,
    padding: u32,
}

#[derive(Clone)]
pub(in crate::lines) struct Table {
    pub styles: Buffer,
    pub ink_colors: Buffer,
    /// Whether each label is an outline of its own, which spares shaders a lookup.
    pub are_all_outlines: bool,
}

impl Table {
    pub(super) fn new(
        groups: &[Option<Group>],
        sizes: &EntityHashMap<f32>,
        device: &RenderDevice,
    ) -> Self {
        let mut styles = vec![GpuStyle::default(); (groups.len() + 1).max(PLAIN_STYLES.into())];
        styles[0].ink_width = -1.0;
        let size_of = |model| sizes.get(&model).map_or(1e12, |&size| size);
        let (mut first_labels, mut colors) = (EntityHashMap::default(), InkColors::default());
        let mut are_all_outlines = true;
        for (label, (style, group)) in (1..).zip(styles[1..].iter_mut().zip(groups)) {
            let Some(group) = group else { continue };
            if let (Some(outline), Some(model)) = (&group.outline, group.sources.outline) {
                *style = GpuStyle::outline(outline, size_of(model));
                style.outline = *first_labels.entry(model).or_insert(label);
            }
            style.add_ink(group, &mut colors);
            if let (Some(own), InkSource::Own(model)) =
                (group.ink.and_then(|ink| ink.scaling), group.sources.ink)
            {
                style.ink_scaling = scaling(own, size_of(model));
            }
            are_all_outlines &= style.outline == label;
        }
        let buffer = |contents| {
            device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("line_styles"),
                contents,
                usage: if has_compute(device) {
                    BufferUsages::STORAGE
                } else {
                    BufferUsages::UNIFORM
                },
            })
        };
        let mut colors = [&[Vec4::ZERO; CAMERA_COLORS], &colors.list[..]].concat();
        colors.resize(INK_COLORS, Vec4::ZERO);
        Self {
            styles: buffer(bytemuck::cast_slice(&styles)),
            ink_colors: buffer(bytemuck::cast_slice(&colors)),
            are_all_outlines,
        }
    }
}

#[derive(Default)]
struct InkColors {
    list: Vec<Vec4>,
    places: HashMap<[u32; 4], usize>,
}

impl InkColors {
    /// Once the list is full, a new colour gets the nearest in it.
    fn index_of(&mut self, color: Color) -> u32 {
        let (color, list) = (premultiplied(color), &mut self.list);
        let place = self.places.entry(bytemuck::cast(color)).or_insert_with(|| {
            if CAMERA_COLORS + list.len() < INK_COLORS {
                list.push(color);
                return list.len() - 1;
            }
            let distance = |place: &usize| list[*place].distance_squared(color).to_bits();
            (0..list.len()).min_by_key(distance).unwrap_or(0)
        });
        (CAMERA_COLORS + *place) as u32
    }
}

/// Returns what `narrowing` in `table.wgsl` takes.
fn scaling(scaling: OutlineScaling, model_size: f32) -> Vec3 {
    match scaling {
        OutlineScaling::Readable => vec3(model_size / READABLE_SIZE, 0.0, 1.0),
        OutlineScaling::Fixed => vec3(0.0, 0.0, f32::MAX),
        OutlineScaling::Metres { width, min_pixels } => vec3(0.0, width, min_pixels.max(1e-6)),
    }
}

impl GpuStyle {
    fn outline(outline: &Outlined, model_size: f32) -> Self {
        // Half a pixel of line would remain at no width.
        let strength = (2.0 * (outline.width + outline.glow)).min(1.0);
        let hidden = premultiplied(outline.hidden_color.unwrap_or(Color::NONE));
        Self {
            color: premultiplied(outline.color) * strength,
            hidden_color: hidden * strength,
            fill: premultiplied(outline.fill),
            hidden_fill: hidden * outline.fill.alpha(),
            width: outline.width,
            glow: outline.glow,
            wobble: outline.wobble,
            fade_distance: outline.fade_distance.min(1e30),
            scaling: scaling(outline.scaling, model_size),
            flags: bits([
                outline.side == OutlineSide::Inside,
                outline.exact_color,
                outline.hidden_color.is_some(),
            ]),
            ..default()
        }
    }

    fn add_ink(&mut self, group: &Group, colors: &mut InkColors) {
        let ink = group.ink.unwrap_or_default();
        self.ink_width = ink.width.unwrap_or(-1.0);
        self.ink_color = match ink.color {
            InkColor::Camera => 0,
            InkColor::Fixed(color) => colors.index_of(color),
            InkColor::Shade(share) => colors.index_of(Color::BLACK.with_alpha(share)),
        };
        self.flags |= bits([
            group.sources.ink == InkSource::Exempt,
            group.ink.is_some(),
            ink.silhouettes_only,
            ink.is_shade(),
            ink.hidden_edges == HiddenEdges::Dashed,
        ]) << 3;
        self.crease_angle = ink.crease_angle.map_or(0.0, f32::to_radians);
    }
}

/// The first is the lowest.
fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    (flags.into_iter().rev()).fold(0, |bits, is_set| bits << 1 | u32::from(is_set))
}
