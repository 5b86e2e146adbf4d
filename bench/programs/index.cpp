// A C++ program that lives on new and delete: it builds, queries and rebuilds a word index.
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

struct document {
    std::vector<std::string> words;
    std::map<std::string, int> counts;
};

std::shared_ptr<document> make_document(std::minstd_rand &random)
{
    auto made = std::make_shared<document>();
    for (size_t left = 20 + random() % 200; left > 0; left--) {
        const size_t rank = random() % (1 + random() % 5000);
        made->words.push_back(std::string(8 + rank % 30, 'w') + std::to_string(rank));
        made->counts[made->words.back()]++;
    }
    return made;
}

} // namespace

int main() // NOLINT(bugprone-exception-escape)
{
    std::minstd_rand random(1); // NOLINT(cert-msc*): every run must do the same work
    size_t matches = 0;
    for (int edition = 0; edition < 4; edition++) {
        std::vector<std::shared_ptr<document>> library;
        std::unordered_map<std::string, std::set<size_t>> index;
        for (size_t number = 0; number < 2000; number++) {
            library.push_back(make_document(random));
            for (const auto &entry : library.back()->counts)
                index[entry.first].insert(number);
        }
        for (int query = 0; query < 1000; query++) {
            const document copy = *library[random() % library.size()];
            const std::set<size_t> found = index[copy.words.front()];
            matches += found.size();
        }
    }
    std::printf("%zu\n", matches);
}
