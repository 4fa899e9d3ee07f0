//! Has Bevy's lighting functions call a module of ours, which so reaches every shader that ends in them.
//!
//! Those functions are not `virtual`, so their source is edited as it loads.

use bevy::{asset::AssetEventSystems, prelude::*, shader::ShaderImport};

const EDITED_MODULE: &str = "bevy_pbr::pbr_functions";

/// Each piece of Bevy's source, and the code that is put in front of it.
const HOOKS: [(&str, &str); 9] = [
    ("var direct_light:", "hooks::begin_lighting(in); "),
    ("lighting::point_light(", LAMP),
    ("lighting::spot_light(", LAMP),
    (
        "lighting::directional_light(i, &lighting_input",
        "hooks::added_light(in, i) * (diffuse_color + output_color.rgb * metallic) + ",
    ),
    (
        "lighting::directional_light(",
        "hooks::sun_share((*light).direction_to_light) * ",
    ),
    (
        "lighting::rect_light(",
        "hooks::lamp_share(view_bindings::lights.rect_lights[i].position) * ",
    ),
    (
        "ambient::ambient_light(diffuse_transmissive",
        "hooks::indirect_share() * ",
    ),
    ("indirect_light)) +", "hooks::indirect_share() * "),
    (
        "#ifdef DISTANCE_FOG\n    //",
        "output_color = hooks::finish_color(output_color, pbr_input);\n",
    ),
];
const LAMP: &str =
    "hooks::lamp_share(view_bindings::clustered_lights.data[light_id].position_radius.xyz) * ";

/// `module` has the functions that [`HOOKS`] calls, and must not import the edited one.
pub(crate) fn add_hooks(app: &mut App, module: &'static str) {
    let edit = move |mut events: MessageReader<AssetEvent<Shader>>,
                     mut shaders: ResMut<Assets<Shader>>| {
        for event in events.read() {
            if let AssetEvent::Added { id } | AssetEvent::Modified { id } = *event
                && let Some(edited) = shaders.get(id).and_then(|own| with_hooks(own, module))
                && let Some(shader) = shaders.get_mut_untracked(id)
            {
                *shader = edited;
            }
        }
    };
    // The renderer takes the shader in the same frame, and so never sees it unedited.
    app.add_systems(
        PostUpdate,
        (edit.run_if(on_message::<AssetEvent<Shader>>)).after(AssetEventSystems),
    );
}

/// `None` for any other shader, and for one that has the hooks already.
fn with_hooks(shader: &Shader, module: &str) -> Option<Shader> {
    let is_module = |import: &ShaderImport, name: &str| *import.module_name() == name;
    if !is_module(&shader.import_path, EDITED_MODULE)
        || (shader.imports.iter()).any(|import| is_module(import, module))
    {
        return None;
    }
    let mut source = format!("#import {module} as hooks\n{}", shader.source.as_str());
    for (place, code) in HOOKS {
        if !source.contains(place) {
            error!(
                "{EDITED_MODULE} is not that of Bevy 0.19, as it lacks `{place}`. It gets no effects"
            );
            return None;
        }
        source = source.replace(place, &format!("{code}{place}"));
    }
    let defs = shader.shader_defs.clone();
    Some(Shader::from_wgsl_with_defs(source, &shader.path, defs))
}
