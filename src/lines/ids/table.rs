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
use crate::lines::{InkColor, OutlineScaling, OutlineSide, Outlined, premultiplied};

/// A seed has ten bits for its colour of ink. The first three are the camera's.
const INK_COLORS: usize = 1024;
const CAMERA_COLORS: usize = 3;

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
    width: f32,
    glow: f32,
    wobble: f32,
    fade_distance: f32,
    full_pixel_size: f32,
    least_scale: f32,
    flags: u32,
    outline: u32,
    ink_color: u32,
    ink_width: f32,
    padding: [u32; 2],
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
        let mut styles = vec![GpuStyle::default(); groups.len() + 1];
        styles[0].ink_width = -1.0;
        let (mut first_labels, mut colors) = (EntityHashMap::default(), InkColors::default());
        let mut are_all_outlines = true;
        for (label, (style, group)) in (1..).zip(styles[1..].iter_mut().zip(groups)) {
            let Some(group) = group else { continue };
            if let (Some(outline), Some(model)) = (&group.outline, group.sources.outline) {
                *style = GpuStyle::outline(outline, sizes.get(&model).map_or(1e12, |&size| size));
                style.outline = *first_labels.entry(model).or_insert(label);
            }
            style.add_ink(group, &mut colors);
            are_all_outlines &= style.outline == label;
        }
        let buffer = |contents| {
            device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("line_styles"),
                contents,
                usage: BufferUsages::STORAGE,
            })
        };
        let colors = [&[Vec4::ZERO; CAMERA_COLORS], &colors.list[..]].concat();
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

impl GpuStyle {
    fn outline(outline: &Outlined, model_size: f32) -> Self {
        let width = outline.width.max(1e-3);
        let (full_pixel_size, least_width) = match outline.scaling {
            OutlineScaling::Readable => (model_size / READABLE_SIZE, 1.0),
            OutlineScaling::Fixed => (0.0, width),
            OutlineScaling::Metres {
                width: metres,
                min_pixels,
            } => (metres / width, min_pixels),
        };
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
            full_pixel_size,
            least_scale: (least_width / width).min(1.0),
            flags: bits([outline.side == OutlineSide::Inside, outline.exact_color]),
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
        ]) << 2;
    }
}

/// The first is the lowest.
fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    (flags.into_iter().rev()).fold(0, |bits, is_set| bits << 1 | u32::from(is_set))
}
