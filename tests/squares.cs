using System;

static class Squares {
    static int Mix(int a, int b) {
        int square = a * a;
        int three = 1 + 2;
        int result = (square | three) / (square ^ b);
        return result;
    }

    static void Main() {
        for (int n = 1; n < 4; n++) {
            try {
                Console.WriteLine(Mix(n, 4));
            } catch (DivideByZeroException) {
                Console.WriteLine("zero");
            }
        }
    }
}
