use super::*;

#[test]
fn every_frame_and_compile_is_counted_on_every_route() {
    let (player, _screen) = player_with_screen();
    for api in ["glx", "egl", "gles", "headless"] {
        for route in ["linked", "dlsym", "proc"] {
            let game = format!("test-gl-game --api {api} --route {route} --frames 30 --compile-every 12");
            let (table, _) = record(&player, &format!("-- {game}"));
            assert_eq!(frame_counts(&player, "game.frameglass"), [30], "{game}");
            if route == "linked" {
                assert!(table.numbers("frame.compiles").is_empty(), "unseen compiles are missing, not zero");
            } else {
                assert_eq!(frames_with(&table, "frame.compiles"), [0, 11, 23], "{game}");
                assert_eq!(table.numbers("frame.compiles").iter().sum::<f64>(), 9.0, "{game}");
            }
            assert!(table.numbers("frame.gpu_span").len() >= 28, "{game}");
            assert!(table.numbers("gpu_busy_ms").is_empty(), "a span is not busy time");
            assert_eq!(table.numbers("frame.present_mode"), vec![0.0; if api == "glx" { 0 } else { 30 }]);
        }
    }
}

#[test]
fn an_engine_may_keep_functions_in_variables_of_the_same_name() {
    let player = Player::default();
    let names = ["glCompileShader", "glLinkProgram", "glGetShaderiv", "glBeginQuery", "glXSwapIntervalEXT"];
    let (declare, assign) = (names.join(", *"), names.join(" = "));
    player.write("engine.c", format!("void *{declare}; int load(void) {{ {assign} = 0; return 0; }}"));
    player.write("game.c", "int load(void); int main(void) { return load(); }");
    player.run("cc -w -shared -fPIC -o engine.so engine.c").succeeded();
    player.run("cc -o game game.c ./engine.so").succeeded();
    player.run("frameglass run -- ./game").succeeded();
}

#[test]
fn the_span_covers_the_work_of_a_gpu_bound_frame() {
    let (player, _screen) = player_with_screen();
    for api in ["glx", "headless"] {
        let (table, _) = record(&player, &format!("-- test-gl-game --api {api} --frames 12 --load 8000"));
        let share = share_of_frame(&table, "frame.gpu_span");
        // Wide, as a frame may hold the wait for its neighbour's work. A stamp in the wrong place gives a tenth.
        assert!((0.5..2.0).contains(&share), "{api}: {share}");
    }
}

#[test]
fn no_error_is_added_or_swallowed_and_the_games_queries_come_first() {
    let (player, _screen) = player_with_screen();
    for api in ["glx", "egl"] {
        let (table, outcome) =
            record(&player, &format!("--counter pipeline.vertices -- test-gl-game --api {api} --awkward 1"));
        assert_eq!(table.numbers("pipeline.vertices"), [3.0; 19], "until the game counts for itself");
        assert!(outcome.messages.contains("would disturb"), "{}", outcome.messages);
        assert!(table.numbers("frame.gpu_span").len() >= 98);
    }
}

#[test]
fn an_old_context_without_time_stamps_still_has_frames() {
    let (player, _screen) = player_with_screen();
    let old = "env MESA_GL_VERSION_OVERRIDE=2.1 MESA_EXTENSION_OVERRIDE=-GL_ARB_timer_query";
    let (table, _) = record(&player, &format!("--counter pipeline.vertices -- {old} test-gl-game"));
    assert_eq!((table.row_count(), table.numbers("frame.gpu_span").len()), (100, 0));
}

#[test]
fn windows_are_streams_and_a_reopened_one_continues_its_stream() {
    let (player, _screen) = player_with_screen();
    for api in ["glx", "egl"] {
        let game = format!("--counter pipeline.vertices -- test-gl-game --api {api} --frames 40");
        assert_eq!(count_frames(&player, &format!("{game} --windows 2")), [40, 40]);
        assert_eq!(count_frames(&player, &format!("{game} --reopen-every 15")), [40]);
    }
}

#[test]
fn a_zink_game_counts_once_with_either_hook_or_both() {
    let (player, _screen) = player_with_screen();
    let game = "env LIBGL_ALWAYS_SOFTWARE=1 MESA_LOADER_DRIVER_OVERRIDE=zink GALLIUM_DRIVER=zink test-gl-game";
    assert_eq!(count_frames(&player, &format!("-- {game}")), [100]);
    assert_eq!(count_frames(&player, &format!("--hooks opengl -- {game}")), [100]);
    let (table, _) = record(&player, &format!("--hooks vulkan -- {game}"));
    assert!(table.numbers("gpu_busy_ms").len() > 90, "the layer sees Zink, and tells busy time");
}

#[test]
fn mangohud_and_the_probe_both_see_the_game_in_either_order() {
    let (mut player, _screen) = player_with_screen();
    player.set("MANGOHUD_CONFIG", "no_display,autostart_log=1,log_interval=0,log_duration=1,output_folder=logs");
    let record = "frameglass record --force -o game.frameglass --";
    for game in ["test-gl-game --route linked", "test-gl-game --route dlsym", "test-gl-game --route proc", "test-game"]
    {
        for order in [format!("mangohud --dlsym {record}"), format!("{record} mangohud --dlsym")] {
            let _ = std::fs::remove_dir_all(player.path("logs"));
            player.write("logs/.keep", "");
            player.write("log", "");
            let running = player.start(&format!("{order} {game} --frames 100000 --sleep-ms 5 --log log --until stop"));
            let is_log = |entry: std::fs::DirEntry| entry.path().extension().is_some_and(|it| it == "csv");
            wait_until("MangoHud's log", || std::fs::read_dir(player.path("logs")).unwrap().flatten().any(is_log));
            player.write("stop", "");
            running.finish().succeeded();
            std::fs::remove_file(player.path("stop")).unwrap();
            let frames = player.read("log").lines().count() as u64;
            assert_eq!(frame_counts(&player, "game.frameglass"), [frames], "{order} {game}");
        }
    }
}

#[test]
fn dlsym_gives_other_programs_the_answers_that_they_had() {
    let player = Player::default();
    let program = r#"
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            const char *names[] = {"glXSwapBuffers", "eglGetProcAddress", "glXSwapIntervalEXT", "puts", "nothing"};
            void *handles[] = {RTLD_DEFAULT, dlopen(NULL, RTLD_LAZY), dlopen("libm.so.6", RTLD_LAZY)};
            for (int name = 0; name < 5; name++)
                for (int handle = 0; handle < 3; handle++) {
                    int is_found = dlsym(handles[handle], names[name]) != NULL;
                    printf("%s %d %d %d\n", names[name], handle, is_found, dlerror() != NULL);
                }
            printf("next %d\n", dlsym(RTLD_NEXT, "dlsym") == (void *)dlsym);
        }"#;
    player.write("ask.c", program);
    player.run("cc ask.c -o ask -ldl").succeeded();
    let alone = player.run("./ask").succeeded().output;
    assert!(alone.contains("glXSwapBuffers 0 0 1\n") && alone.contains("next 1"), "{alone}");
    assert_eq!(player.run("frameglass run -- ./ask").succeeded().output, alone);
}
