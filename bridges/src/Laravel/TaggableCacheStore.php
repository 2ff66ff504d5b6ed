<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Illuminate\Cache\TaggedCache;

/** For a cache that has tags, which Laravel tells by the presence of these methods. */
final class TaggableCacheStore extends CacheStore
{
    /** Bound to this store, so that a tagged cache's locks are distlock's too. */
    public function tags(mixed ...$names): TaggedCache
    {
        /** @var TaggedCache $tagged */
        $tagged = $this->__call('tags', $names);

        // @mago-expect analysis:unsafe-instantiation (every tagged cache of Laravel takes these two)
        return new ($tagged::class)($this, $tagged->getTags());
    }

    public function flushStaleTags(): void
    {
        if (method_exists($this->cache, 'flushStaleTags')) {
            $this->__call('flushStaleTags', []);
        }
    }
}
