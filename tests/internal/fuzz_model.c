/* A libFuzzer target. The input chooses the rules, a failure, and a sequence of calls. The backend
 * and the mode come from the environment. */
#include "backend/backend.h"
#include "base/standard.h"
#include "dispatch/callers.h"
#include "internal/world.h"
#include "model/model.h"
#include "runtime/startup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Rules may change while no block is live. */
static void choose_rules(struct dice *dice)
{
    char text[128] = "";
    for (size_t count = dice_roll(dice, 4); count > 0; count--) {
        size_t align = (size_t)1 << dice_roll(dice, 22);
        sprintf(strchr(text, '\0'), "%zu@%zu%s", align, dice_roll(dice, 256) * align / 32,
                count > 1 ? "," : "");
    }
    startup_ensure();
    settings.rules.count = 0;
    REQUIRE(*text == '\0' || !config_set(&settings, SETTING_MIN_ALIGN, text));
    settings.backend_below = backend.serves_plain_calls ? config_plain_limit(&settings) : 0;
    callers_start();
    routing_add_facts(0);
    shadow_expect_settings(text, settings.exact);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct model model = {.slot_count = 64, .large_one_in = 32, .may_fail = true};
    struct dice dice = {.bytes = data, .bytes_left = size};
    choose_rules(&dice);
    model_change_habits(&model, &dice);
    size_t spared = dice_roll(&dice, 256);
    world_plan_failures(RESOURCE_ANY, spared, dice_roll(&dice, 4));
    while (dice.bytes_left > 0)
        model_step(&model, &dice);
    model_release_all(&model);
    malloc_trim(0);
    REQUIRE(world_outstanding(RESOURCE_BACKEND) == 0);
    return 0;
}
