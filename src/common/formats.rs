//! Texture formats that need a treatment of their own.

use bevy::render::render_resource::TextureFormat;

/// Bevy loads such a PNG as whole numbers, with its alpha in the second channel.
pub(crate) fn is_16_bit_grey(format: TextureFormat) -> bool {
    matches!(format, TextureFormat::R16Uint | TextureFormat::Rg16Uint)
}
