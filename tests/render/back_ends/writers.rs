//! naga's writers for DirectX 12, Metal and OpenGL, set up as wgpu sets them up.

use bevy::prelude::default;
use naga::{
    AddressSpace, GlobalVariable, ResourceBinding, StorageAccess, TypeInner,
    back::{glsl, hlsl, msl},
    valid::{Capabilities, ValidationFlags, Validator},
};

use super::composed::Composed;

/// Bevy's on DirectX 12.
const BINDLESS_SLOTS: u32 = 2048;

/// Why a shader cannot be written, for each language.
pub fn errors(shader: &Composed) -> impl Iterator<Item = String> + use<> {
    let results = [
        ("HLSL", write_hlsl(shader)),
        ("MSL", write_msl(shader)),
        ("GLSL", write_glsl(shader)),
    ];
    (results.into_iter())
        .filter_map(|(language, result)| Some(format!("{language}: {}", result.err()?)))
}

pub fn has_binding_arrays(shader: &Composed) -> bool {
    resources(shader).any(|(_, _, kind)| matches!(kind, TypeInner::BindingArray { .. }))
}

/// Those that the entry point uses.
fn resources(
    shader: &Composed,
) -> impl Iterator<Item = (ResourceBinding, &GlobalVariable, &TypeInner)> {
    let mut entry_points = shader.module.entry_points.iter();
    let index = entry_points.position(|entry| entry.name == shader.entry_point);
    let uses = shader.info.get_entry_point(index.unwrap());
    let globals =
        (shader.module.global_variables.iter()).filter(|&(global, _)| !uses[global].is_empty());
    globals.filter_map(|(_, global)| {
        Some((
            global.binding?,
            global,
            &shader.module.types[global.ty].inner,
        ))
    })
}

fn validate(shader: &Composed, capabilities: Capabilities) -> Result<(), String> {
    let validated = Validator::new(ValidationFlags::all(), capabilities).validate(&shader.module);
    validated.map(drop).map_err(|error| format!("{error:?}"))
}

/// A writer can succeed and still report an error for an entry point.
fn check_entry_points(names: Vec<Result<String, impl ToString>>) -> Result<(), String> {
    names
        .into_iter()
        .try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))
}

fn write_hlsl(shader: &Composed) -> Result<(), String> {
    validate(shader, hlsl::supported_capabilities())?;
    // This writer declares the unused ones too.
    let globals = shader.module.global_variables.iter();
    let targets = globals.filter_map(|(_, global)| {
        let (binding, kind) = (global.binding?, &shader.module.types[global.ty].inner);
        let is_array = matches!(kind, TypeInner::BindingArray { .. });
        let target = hlsl::BindTarget {
            space: binding.group as u8,
            register: binding.binding * BINDLESS_SLOTS,
            binding_array_size: is_array.then_some(BINDLESS_SLOTS),
            ..default()
        };
        Some((binding, target))
    });
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V5_1,
        binding_map: targets.collect(),
        ..default()
    };
    let pipeline = hlsl::PipelineOptions {
        entry_point: Some((shader.stage, shader.entry_point.clone())),
    };
    let mut text = String::new();
    let written =
        hlsl::Writer::new(&mut text, &options, &pipeline).write(&shader.module, &shader.info, None);
    check_entry_points(
        written
            .map_err(|error| error.to_string())?
            .entry_point_names,
    )
}

fn write_msl(shader: &Composed) -> Result<(), String> {
    validate(shader, msl::supported_capabilities())?;
    let targets = (0..).zip(resources(shader)).map(|(slot, (binding, global, kind))| {
        let mut target = msl::BindTarget {
            mutable: matches!(global.space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE)),
            ..default()
        };
        match kind {
            TypeInner::Image { .. } => target.texture = Some(slot),
            TypeInner::Sampler { .. } => target.sampler = Some(msl::BindSamplerTarget::Resource(slot)),
            _ => target.buffer = Some(slot),
        }
        (binding, target)
    });
    let resources = msl::EntryPointResources {
        resources: targets.collect(),
        immediates_buffer: Some(u8::MAX - 1),
        sizes_buffer: Some(u8::MAX),
    };
    let options = msl::Options {
        // wgpu offers arrays of bindings from Metal 3 on.
        lang_version: if has_binding_arrays(shader) {
            (3, 0)
        } else {
            (2, 4)
        },
        per_entry_point_map: [(shader.entry_point.clone(), resources)].into(),
        fake_missing_bindings: false,
        ..default()
    };
    let pipeline = msl::PipelineOptions {
        entry_point: Some((shader.stage, shader.entry_point.clone())),
        ..default()
    };
    let written = msl::write_string(&shader.module, &shader.info, &options, &pipeline);
    check_entry_points(
        written
            .map_err(|error| error.to_string())?
            .1
            .entry_point_names,
    )
}

fn write_glsl(shader: &Composed) -> Result<(), String> {
    // No device with OpenGL is bindless.
    if has_binding_arrays(shader) {
        return Ok(());
    }
    let written = shader.write_glsl(glsl::Version::Desktop(460));
    match written.map_err(|error| error.to_string()) {
        // GLSL cannot read depth. The effects that do are off on WebGL2, the only place that needs it.
        Err(error) if error.contains("`textureLoad` from depth textures") => Ok(()),
        other => other.map(drop),
    }
}
