// Builds and searches Lucene's indexes for the benchmark. lucene_engine.py runs this file from source.
//
//   build FOLDER plain|fields THREADS
//     Standard input has each document's docno, title and body: a 32-bit big-endian length, then that much UTF-8.
//   search FOLDER K1 B WINDOW TITLE_WEIGHT DEPTH
//     Each line of input has tabs between "time" or "top", a Kind, k, and any number of queries. The answer is one
//     line: the nanoseconds that they took, or each query's first DEPTH docnos, with tabs between the queries.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.*;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.en.EnglishPossessiveFilter;
import org.apache.lucene.analysis.snowball.SnowballFilter;
import org.apache.lucene.analysis.standard.StandardTokenizer;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.queries.spans.*;
import org.apache.lucene.search.*;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.similarities.BM25Similarity;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.Version;

public class LuceneDriver {
  enum Kind { RANKED, DEPENDENCE_BY_PHRASES, DEPENDENCE_BY_SPANS, BM25F, PHRASE, AND, AND_NOT, NEAR }

  // Every word is kept and stemmed by Snowball's English stemmer, as in the other engines.
  static final Analyzer ANALYZER = new Analyzer() {
    @Override
    protected TokenStreamComponents createComponents(String field) {
      Tokenizer words = new StandardTokenizer();
      TokenStream folded = new LowerCaseFilter(new EnglishPossessiveFilter(words));
      return new TokenStreamComponents(words, new SnowballFilter(folded, "English"));
    }
  };

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "build" -> build(Path.of(arguments[1]), arguments[2].equals("fields"), Integer.parseInt(arguments[3]));
      case "search" -> new Server(arguments).serve();
      default -> System.out.println("Lucene " + Version.LATEST + " on JDK " + Runtime.version().feature());
    }
  }

  /** The plain index has one field with positions. The one for BM25F has the title apart, and needs none. */
  static void build(Path folder, boolean fields, int threads) throws Exception {
    var counts = new FieldType(TextField.TYPE_NOT_STORED);
    counts.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    var input = new DataInputStream(new BufferedInputStream(System.in, 1 << 20));
    var config = new IndexWriterConfig(ANALYZER).setRAMBufferSizeMB(1000);
    try (var writer = new IndexWriter(new MMapDirectory(folder), config);
        var pool = Executors.newFixedThreadPool(threads)) {
      Callable<Void> work = () -> {
        for (String[] parts; (parts = readDocument(input)) != null; ) {
          var document = new Document();
          document.add(new StoredField("docno", parts[0]));
          if (fields) {
            document.add(new Field("title", parts[1], counts));
            document.add(new Field("text", parts[2], counts));
          } else {
            document.add(new TextField("text", parts[1] + "\n" + parts[2], Field.Store.NO));
          }
          writer.addDocument(document);
        }
        return null;
      };
      for (var result : pool.invokeAll(Collections.nCopies(threads, work))) result.get();
      writer.forceMerge(1);
    }
  }

  static synchronized String[] readDocument(DataInputStream input) throws IOException {
    input.mark(1);
    if (input.read() < 0) return null;
    input.reset();
    var parts = new String[3];
    for (int i = 0; i < parts.length; i++) parts[i] = new String(input.readNBytes(input.readInt()), UTF_8);
    return parts;
  }

  static class Server {
    final IndexSearcher searcher;
    final int window, depth;
    final float titleWeight;

    Server(String[] arguments) throws IOException {
      searcher = new IndexSearcher(DirectoryReader.open(new MMapDirectory(Path.of(arguments[1]))));
      searcher.setSimilarity(new BM25Similarity(Float.parseFloat(arguments[2]), Float.parseFloat(arguments[3])));
      searcher.setQueryCache(null);
      IndexSearcher.setMaxClauseCount(Integer.MAX_VALUE);
      window = Integer.parseInt(arguments[4]);
      titleWeight = Float.parseFloat(arguments[5]);
      depth = Integer.parseInt(arguments[6]);
    }

    void serve() throws IOException {
      var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      var output = new PrintStream(System.out, true, UTF_8);
      for (String line; (line = input.readLine()) != null; ) {
        String[] request = line.split("\t");
        Kind kind = Kind.valueOf(request[1]);
        int k = Integer.parseInt(request[2]);
        var results = new ArrayList<TopDocs>();
        long start = System.nanoTime();
        for (int i = 3; i < request.length; i++) {
          // Lucene prunes only once it has counted a threshold of matches, so that is as low as it can be.
          results.add(searcher.search(query(kind, analyze(request[i])), new TopScoreDocCollectorManager(k, k)));
        }
        long nanoseconds = System.nanoTime() - start;
        output.println(request[0].equals("time") ? Long.toString(nanoseconds) : docnos(results));
      }
    }

    String docnos(List<TopDocs> results) throws IOException {
      var stored = searcher.storedFields();
      var queries = new StringJoiner("\t");
      for (TopDocs top : results) {
        var docnos = new StringJoiner(" ");
        for (int i = 0; i < Math.min(depth, top.scoreDocs.length); i++) {
          docnos.add(stored.document(top.scoreDocs[i].doc).get("docno"));
        }
        queries.add(docnos.toString());
      }
      return queries.toString();
    }

    Query query(Kind kind, List<String> words) {
      var query = new BooleanQuery.Builder();
      switch (kind) {
        case RANKED -> words.forEach(word -> query.add(term(word), Occur.SHOULD));
        case AND -> words.forEach(word -> query.add(term(word), Occur.MUST));
        case AND_NOT -> query.add(term(words.getFirst()), Occur.MUST).add(term(words.getLast()), Occur.MUST_NOT);
        case PHRASE -> query.add(phrase(words), Occur.MUST);
        case NEAR -> query.add(span(words, window - 1, false), Occur.MUST);
        case BM25F -> words.forEach(word -> query.add(
            new CombinedFieldQuery.Builder(word).addField("title", titleWeight).addField("text").build(),
            Occur.SHOULD));
        case DEPENDENCE_BY_PHRASES, DEPENDENCE_BY_SPANS -> {
          words.forEach(word -> query.add(new BoostQuery(term(word), 0.85f), Occur.SHOULD));
          for (int i = 2; i <= words.size(); i++) {
            List<String> pair = words.subList(i - 2, i);
            Query ordered = kind == Kind.DEPENDENCE_BY_SPANS ? span(pair, 0, true) : phrase(pair);
            query.add(new BoostQuery(ordered, 0.1f), Occur.SHOULD);
            // Slop counts the words between the two, so 6 is a window of 8.
            query.add(new BoostQuery(span(pair, 6, false), 0.05f), Occur.SHOULD);
          }
        }
      }
      return query.build();
    }
  }

  static List<String> analyze(String text) throws IOException {
    var words = new ArrayList<String>();
    try (TokenStream stream = ANALYZER.tokenStream("text", text)) {
      var word = stream.addAttribute(CharTermAttribute.class);
      stream.reset();
      while (stream.incrementToken()) words.add(word.toString());
      stream.end();
    }
    return words;
  }

  static Query term(String word) {
    return new TermQuery(new Term("text", word));
  }

  static Query phrase(List<String> words) {
    return new PhraseQuery("text", words.toArray(String[]::new));
  }

  static Query span(List<String> words, int slop, boolean inOrder) {
    var clauses = words.stream().map(word -> new SpanTermQuery(new Term("text", word))).toArray(SpanQuery[]::new);
    return new SpanNearQuery(clauses, slop, inOrder);
  }
}
