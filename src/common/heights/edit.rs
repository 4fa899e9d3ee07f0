//! Edits a rectangle of a height map, at a cost that follows the rectangle alone.

use std::sync::Mutex;

use bevy::prelude::*;

use super::{HeightMaps, texels::Layout};

/// A command that changes the heights in a rectangle of an image.
///
/// Any edit of the `Image` shows, but Bevy then uploads all of it, and all of it is searched for the
/// change. This costs only as much as the rectangle, and sends no `AssetEvent`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn dig(mut commands: Commands, map: Handle<Image>, center: IVec2) {
/// let area = IRect::from_center_half_size(center, IVec2::splat(8));
/// commands.queue(EditHeights::new(&map, area, move |texel, value| {
///     value - 0.01 * (1.0 - (texel - center).as_vec2().length() / 8.0).max(0.0)
/// }));
/// # }
/// ```
pub struct EditHeights<F> {
    map: AssetId<Image>,
    area: IRect,
    edit: F,
}

impl<F: FnMut(IVec2, f32) -> f32 + Send + 'static> EditHeights<F> {
    /// Gives each texel in `area` the value that `edit` returns for its place and its old value.
    ///
    /// The area includes its last row and column, and is cut to the map. Values are the map's own, so
    /// 8-bit and 16-bit maps keep them from 0 to 1. Only the channels of the height change. A map that has not
    /// loaded is left alone.
    pub fn new(map: impl Into<AssetId<Image>>, area: IRect, edit: F) -> Self {
        Self {
            map: map.into(),
            area,
            edit,
        }
    }
}

/// Edits on their way to the images' own textures, which a material may be using. It exists only with a renderer.
#[derive(Resource, Default)]
pub(super) struct TextureWrites(pub Mutex<Vec<TextureWrite>>);

pub(super) struct TextureWrite {
    pub image: AssetId<Image>,
    pub area: IRect,
    pub bytes: Vec<u8>,
}

impl<F: FnMut(IVec2, f32) -> f32 + Send + 'static> Command for EditHeights<F> {
    type Out = ();

    fn apply(mut self, world: &mut World) {
        edit_heights(world, self.map, self.area, &mut self.edit);
    }
}

pub(crate) fn edit_heights(
    world: &mut World,
    id: AssetId<Image>,
    area: IRect,
    edit: &mut dyn FnMut(IVec2, f32) -> f32,
) {
    world.resource_scope(|world, mut images: Mut<Assets<Image>>| {
        let Some(image) = images.get_mut_untracked(id) else {
            return;
        };
        let layout = match Layout::new(image, world.resource::<HeightMaps>().encoding(id)) {
            Ok(layout) => layout,
            Err(error) => return warn_once!("EditHeights changes nothing: {error}"),
        };
        let (origin, end) = (area.min.max(IVec2::ZERO), area.max.min(layout.size - 1) + 1);
        let (Some(data), true) = (&mut image.data, origin.cmplt(end).all()) else {
            return;
        };
        let mut bytes = Vec::new();
        for y in origin.y..end.y {
            for x in origin.x..end.x {
                let texel = &mut data[layout.bytes(x..x + 1, y)][layout.red..];
                layout
                    .encoding
                    .write(edit(ivec2(x, y), layout.encoding.read(texel)), texel);
            }
            bytes.extend_from_slice(&data[layout.bytes(origin.x..end.x, y)]);
        }
        let area = IRect::from_corners(origin, end - 1);
        world
            .resource_mut::<HeightMaps>()
            .follow(id, Some(image), Some(area));
        if let Some(writes) = world.get_resource::<TextureWrites>() {
            writes.0.lock().unwrap().push(TextureWrite {
                image: id,
                area,
                bytes,
            });
        }
    });
}
