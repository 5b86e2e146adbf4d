/* The profiler's arithmetic. */
#include "profile/chance.h"
#include "support/suite.h"

static bool is_near(double value, double wanted, double error)
{
    return value > wanted * (1 - error) && value < wanted * (1 + error);
}

START_TEST(the_chance_is_one_minus_an_exponential)
{
    EXPECT(is_near(chance_of_sample(1, MIB), 9.536738617e-7, 1e-6));
    EXPECT(is_near(chance_of_sample(1000, 1000), 0.6321205588, 1e-6));
    EXPECT(is_near(chance_of_sample(5000, 1000), 0.9932620530, 1e-6));
    EXPECT(chance_of_sample(SIZE_MAX, 2) > 0.999999);
}
END_TEST

/* Each size gets at least 10,000 marks, so 6% is six standard deviations. */
START_TEST(each_size_is_marked_as_often_as_its_chance_says)
{
    enum { ROUNDS = 1500000, INTERVAL = 1000 };
    const size_t sizes[] = {8, 3000, 100, 700};
    size_t marks[COUNT_OF(sizes)] = {0};
    for (size_t i = 0; i < ROUNDS * COUNT_OF(sizes); i++)
        marks[i % COUNT_OF(sizes)] += chance_should_sample(sizes[i % COUNT_OF(sizes)], INTERVAL);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        EXPECT(is_near((double)marks[i] / ROUNDS, chance_of_sample(sizes[i], INTERVAL), 0.06));
}
END_TEST

SUITE(chance, the_chance_is_one_minus_an_exponential,
      each_size_is_marked_as_often_as_its_chance_says)
