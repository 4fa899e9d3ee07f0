//! The one material that every surface component feeds.

use bevy::{
    asset::embedded_asset,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::{AsBindGroup, ShaderType},
    shader::{ShaderRef, load_shader_library},
};

pub(super) type Mirror = ExtendedMaterial<StandardMaterial, SurfaceExtension>;

/// Bindless like its base, so that mirrored entities still batch.
#[derive(Asset, AsBindGroup, TypePath, Clone, Default)]
#[data(50, SurfaceUniform, binding_array(101))]
#[bindless(index_table(range(50..51), binding(100)))]
pub(super) struct SurfaceExtension {}

#[derive(ShaderType, Default)]
struct SurfaceUniform {
    flatness: Vec4,
}

impl From<&SurfaceExtension> for SurfaceUniform {
    fn from(_: &SurfaceExtension) -> Self {
        Self { flatness: Vec4::ONE }
    }
}

impl MaterialExtension for SurfaceExtension {
    fn fragment_shader() -> ShaderRef {
        "embedded://bevy_shadecraft/surface/shade.wgsl".into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        Self::fragment_shader()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        "embedded://bevy_shadecraft/surface/prepass.wgsl".into()
    }
}

pub(super) fn plugin(app: &mut App) {
    load_shader_library!(app, "derivatives.wgsl");
    load_shader_library!(app, "facet.wgsl");
    embedded_asset!(app, "shade.wgsl");
    embedded_asset!(app, "prepass.wgsl");
    app.add_plugins(MaterialPlugin::<Mirror>::default());
}
