// Appended to a game's `control` and `evaluate`.

#import bevy_shadecraft::tessellation::gpu::stage_runner

@compute @workgroup_size(64)
fn run_control_stage(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
) {
    let task = stage_runner::control_task(group, groups, local);
    if task.exists {
        stage_runner::store_levels(task, control(task.source));
    }
}

@compute @workgroup_size(64)
fn run_evaluation_stage(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
) {
    let task = stage_runner::evaluation_task(group, groups, local);
    if task.exists {
        stage_runner::store_vertex(task, evaluate(task.source, task.coordinate));
    }
}
